//! The stored form of a problem's scoring, terms, solutions and state.

use std::ops::Range;

use gavel_core::{
    Amount, CaseExpectation, Expectation, Grading, GradingRules, Group, GroupResult, GroupTree,
    LanguageTerms, MaxScore, OnReject, ProblemState, Remark, Scale, ScoreExpectation, ScoreRule,
    Scoring, Solution, StepLimits, Terms, Timing, VerdictRule, VerificationLimits,
};
use serde_json::Value;

use super::json::{self, Object, Stored, field, stored_enum, stored_struct};

stored_enum!(Scoring { "flat" => Flat { on_reject }, "tree" => Tree(tree) });
stored_struct!(GroupTree { root, grader });
stored_struct!(Group {
    name, cases, groups, on_reject, grading, max_score, score_limit, reject_score, requires,
    is_ignored as "ignored",
});
stored_enum!(OnReject { "continue" => Continue, "break" => Break });
stored_enum!(Grading { "rules" => Rules(rules), "program" => Program(arguments) });
stored_struct!(GradingRules { verdict, score, accepts_any });
stored_enum!(VerdictRule {
    "first_error" => FirstError, "worst_error" => WorstError, "always_accept" => AlwaysAccept,
});
stored_enum!(ScoreRule {
    "sum" => Sum, "average" => Average, "min" => Min, "max" => Max,
    "lowest_fraction" => LowestFraction,
});
stored_enum!(Scale { "usual" => Usual, "points" => Points, "open" => Open, "unbounded" => Unbounded });
stored_struct!(GroupResult { name, verdict, score, max_score });

stored_struct!(Terms {
    languages,
    input_file,
    output_file,
    passes,
    code_size,
    compilation,
    validation
});
stored_struct!(StepLimits { cpu_time, memory, output });
stored_struct!(LanguageTerms {
    language, time_factor = Amount::ONE, build_arguments, files, solution_name, starter,
});

stored_struct!(Solution { name, label, language, source, files, expectations, timed_cases });
stored_enum!(Expectation {
    "accepted" => Accepted,
    "partially_accepted" => PartiallyAccepted,
    "wrong_answer" => WrongAnswer,
    "time_limit_exceeded" => TimeLimitExceeded,
    "verdict" => Verdict(verdict),
    "cases" => Cases(expected),
    "score" => Score(expected),
});
stored_struct!(CaseExpectation { cases, permitted, required, message });
stored_struct!(ScoreExpectation { group, least, most });
stored_struct!(Timing { multiplier, resolution });
stored_struct!(VerificationLimits { defaults, maxima, max_cpu_time });
stored_enum!(ProblemState {
    "verifying" => Verifying { derives_time_limit }, "ready" => Ready, "broken" => Broken(remark),
});
stored_struct!(Remark { text, detail });

const UNBOUNDED: &str = "unbounded";

impl Stored for MaxScore {
    fn write(&self) -> Value {
        self.bound().map_or(UNBOUNDED.into(), |bound| bound.write())
    }

    fn read(json: &Value) -> Option<Self> {
        if json == UNBOUNDED {
            Some(Self::Unbounded)
        } else {
            Amount::read(json).map(Self::Bounded)
        }
    }
}

impl Stored for Range<usize> {
    fn write(&self) -> Value {
        vec![self.start, self.end].write()
    }

    fn read(json: &Value) -> Option<Self> {
        let [start, end] = Vec::read(json)?[..] else { return None };
        Some(start..end)
    }
}

impl Stored for Box<GroupTree> {
    fn write(&self) -> Value {
        GroupTree::write(self)
    }

    fn read(json: &Value) -> Option<Self> {
        GroupTree::read(json).map(Self::new)
    }
}
