"""The module that trains and scores each part of `params`. Each has a `task` and a `SCORER`."""

from launch.tasks import evidence, glance, shadow

PARTS = {"glance": glance, "evidence": evidence, "shadow": shadow}
