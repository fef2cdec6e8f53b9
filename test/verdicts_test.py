#!/usr/bin/env python3
"""The runner must fail every kind of run that it is meant to fail."""

import unittest
from dataclasses import replace
from pathlib import Path

from runner.jobs import Outcome, run_isolated
from runner.lists import Test
from runner.verdicts import Verdict, by_reason, judge

PLAIN = Test(Path(), "plain", script="plain")
CLEAN = Outcome(status=0, stdout="PASS one\nPASS two\n", stderr="", seconds=0, timed_out=False)


class Verdicts(unittest.TestCase):
    def test_cases_are_counted(self) -> None:
        self.assertEqual(judge(PLAIN, 0, CLEAN), Verdict(passed=2))
        self.assertEqual(judge(PLAIN, 0, replace(CLEAN, stdout="")), Verdict(passed=1))
        self.assertEqual(judge(PLAIN, 0, replace(CLEAN, stdout="why", status=77)), Verdict(skipped=["why"]))

    def test_a_run_with_no_cases_fails(self) -> None:
        self.assertEqual(judge(PLAIN, 0, replace(CLEAN, stdout="SKIP one: why\n")).faults, ["no case ran"])
        self.assertEqual(judge(Test(Path(), "unit", gtest="*"), 0, replace(CLEAN, stdout="")).faults, ["no case ran"])
        self.assertFalse(judge(PLAIN, 0, replace(CLEAN, stdout="SKIP one: why\nPASS two\n")).faults)

    def test_skipped_cases_take_a_line_for_each_reason(self) -> None:
        self.assertEqual(by_reason(["SKIP one: few", "SKIP two: odd", "SKIP three: few", "SKIP no compiler"]),
                         ["SKIP one and 1 more: few", "SKIP two: odd", "SKIP no compiler"])

    def test_kernel_settings_stay_in_the_emulated_machine(self) -> None:
        with self.assertRaises(ValueError):
            Test(Path(), "strict", source="a.c", ranks={"auto": [1], "verbs": [1]}, sysctl={"vm.swappiness": 0})

    def test_the_exit_status_must_be_as_expected(self) -> None:
        self.assertTrue(judge(PLAIN, 0, replace(CLEAN, status=1)).faults)
        self.assertTrue(judge(replace(PLAIN, fails=True), 0, CLEAN).faults)

    def test_a_hang_is_not_an_expected_failure(self) -> None:
        self.assertEqual(judge(replace(PLAIN, fails=True), 0, run_isolated(["sleep", "9"], {}, 1)).faults,
                         ["timed out"])

    def test_messages_must_be_as_expected(self) -> None:
        warned = replace(CLEAN, stderr="sidewire: odd\n")
        self.assertTrue(judge(PLAIN, 0, warned).faults)
        self.assertTrue(judge(replace(PLAIN, stderr=["even"]), 0, warned).faults)
        self.assertFalse(judge(replace(PLAIN, stderr=["odd"]), 0, warned).faults)

    def test_every_rank_must_report_the_right_counters(self) -> None:
        report = replace(CLEAN, stderr="sidewire[0]: map_hits 5\nsidewire[1]: map_hits 7\n")
        within = replace(PLAIN, counters={"map_hits": {"least": 5, "most": 7}, "maps_sent": 0})
        self.assertFalse(judge(within, 2, report).faults)
        self.assertTrue(judge(within, 3, report).faults)
        self.assertTrue(judge(replace(PLAIN, counters={"map_hits": 5}), 2, report).faults)
        self.assertTrue(judge(replace(PLAIN, counters={"map_hits": {"least": 6}}), 2, report).faults)


if __name__ == "__main__":
    unittest.main()
