//! Filters, scores, and the attempts that a rejudge takes.

use gavel_core::{
    Amount, LanguageId, Outcome, Plan, Problem, TenantId, TestResults, Token, Verdict,
};
use gavel_store::{Filter, NewSubmission, Parts, Start, StoredProblem};
use time::OffsetDateTime;

use crate::support::*;

on_both!(
    every_mix_of_filters_finds_what_a_plain_scan_does,
    a_rejudge_stands_in_for_its_original_once_it_has_a_verdict,
    a_copy_that_is_stored_after_its_source_was_deleted_goes_too,
);

async fn problem(db: &Database, id: &str) -> StoredProblem {
    db.put_problem(OURS, id, &Problem::default(), None, |_| panic!()).await.unwrap().0
}

fn solving(problem: &StoredProblem, user: &str) -> NewSubmission {
    let mut new = new();
    new.request.plan = Plan::Problem { version: problem.reference(), stop_on_failure: false };
    new.filing.labels.insert("user", user).unwrap();
    new
}

fn scored(verdict: Verdict, fraction: f64) -> Outcome {
    let tests = Some(TestResults::of_one_run(Amount::new(fraction).unwrap()));
    Outcome { tests, ..Outcome::new(verdict) }
}

/// Submission number `n` has each property for which a digit of `n` says so. Every third is newer.
async fn every_mix_of_filters_finds_what_a_plain_scan_does(db: &Database) {
    let problems = [problem(db, "p0").await, problem(db, "p1").await];
    let (users, verdicts) = (["u", "'\"é"], [Verdict::Accepted, Verdict::WrongAnswer]);
    let (mut all, mut newer) = (Vec::new(), Vec::new());
    for n in 0..24_usize {
        let mut new = solving(&problems[n % 2], users[n / 2 % 2]);
        new.request.program.language = LanguageId([71, 92, 50][n / 8]);
        let (token, theirs) = (new.token, NewSubmission { token: Token::random(), ..new.clone() });
        db.accept(&batch_from(TenantId(1), theirs.clone())).await.unwrap();
        db.accept(&batch_of(vec![new])).await.unwrap();
        for token in [token, theirs.token] {
            db.abort(token, &Outcome::new(verdicts[n / 4 % 2])).await.unwrap();
        }
        newer.extend((n % 3 == 0).then(|| format!("'{token}'")));
        all.push((n % 3 == 0, n, token));
    }
    all.sort_unstable_by(|a, b| b.cmp(a));
    let ids = format!("SELECT id FROM gavel.submissions WHERE token IN ({})", newer.join(", "));
    let ages = ["submissions", "results", "labels", "solutions"].map(|table| {
        format!(
            "UPDATE gavel.{table} SET created_at = CASE WHEN id IN ({ids}) THEN 2000 ELSE 1000 END"
        )
    });
    db.place.sql(&ages.join(";")).await;
    db.delete(db.add(solving(&problems[0], users[1])).await).await.unwrap();

    let moment = OffsetDateTime::from_unix_timestamp(2).unwrap();
    for mix in 0..48 {
        let has = |bit: usize| mix >> bit & 1 == 1;
        let mut filter = Filter {
            problem: has(0).then(|| "p0".to_owned()),
            verdict: has(2).then_some(verdicts[1]),
            languages: if has(3) { vec![LanguageId(71), LanguageId(92)] } else { Vec::new() },
            since: has(4).then_some(moment),
            until: has(5).then_some(moment),
            ..Filter::default()
        };
        has(1).then(|| filter.labels.insert("user", users[1]));
        let expected = all.iter().filter(|(is_newer, n, _)| {
            let meets = [n % 2 == 0, n / 2 % 2 == 1, n / 4 % 2 == 1, *n < 16, *is_newer, !is_newer];
            (0..6).all(|bit| !has(bit) || meets[bit])
        });
        let expected = Vec::from_iter(expected.map(|it| it.2));

        let search = db.search(OURS, &filter).await.unwrap();
        assert_eq!(db.count_matches(&search).await.unwrap(), expected.len() as u64, "{filter:?}");
        let (mut found, mut start) = (Vec::new(), Some(Start::Offset(0)));
        while let Some(from) = start {
            let step = db.matches(&search, from, 5).await.unwrap();
            found.extend(step.iter().map(|it| it.token));
            start = step.get(4).copied().map(Start::After);
        }
        assert_eq!(found, expected, "{filter:?}");
        let third = db.matches(&search, Start::Offset(2), 1).await.unwrap();
        assert_eq!(third.first().map(|it| &it.token), expected.get(2), "{filter:?}");
        assert_eq!(db.label_names(&search, 9).await.unwrap().len(), expected.len().min(1));
    }
}

async fn a_rejudge_stands_in_for_its_original_once_it_has_a_verdict(db: &Database) {
    let (problem, all) = (problem(db, "p").await, Filter::default());
    let judged = async |new, outcome| {
        let token = db.add(new).await;
        assert!(db.abort(token, &outcome).await.unwrap());
        token
    };
    let scores = async |filter: &Filter, after| {
        let scores = db.scores((OURS, "p"), filter, "user", after, 9).await.unwrap();
        Vec::from_iter(
            scores.into_iter().map(|it| (it.value, it.score.get(), it.attempts, it.token)),
        )
    };
    let partly = judged(solving(&problem, "a"), scored(Verdict::WrongAnswer, 0.5)).await;
    let best = judged(solving(&problem, "a"), scored(Verdict::Accepted, 1.0)).await;
    judged(solving(&problem, "a"), Outcome::cancelled()).await;
    let first = judged(solving(&problem, "b"), scored(Verdict::WrongAnswer, 0.0)).await;
    judged(solving(&problem, "b"), Outcome::new(Verdict::CompileError)).await;
    db.add(solving(&problem, "c")).await;
    db.place.sql("UPDATE gavel.solutions SET submitted_at = id").await;
    let before = [("a".to_owned(), 1.0, 2, best), ("b".to_owned(), 0.0, 2, first)];
    assert_eq!(scores(&all, None).await, before);
    assert_eq!(scores(&all, Some("a")).await, before[1..]);
    assert_eq!(db.scores((TenantId(1), "p"), &all, "user", None, 9).await.unwrap(), []);
    assert_eq!(db.attempts((OURS, &problem), &all, 9).await.unwrap().len(), 5);

    let accepted = Filter { verdict: Some(Verdict::Accepted), ..Filter::default() };
    let attempts = async || db.attempts((OURS, &problem), &accepted, 9).await.unwrap();
    let mut rejudge = solving(&problem, "a");
    rejudge.filing.original = Some(attempts().await[0].original(best));
    let failed = db.add(rejudge.clone()).await;
    assert_eq!(attempts().await[0].pending_rejudge(), Some(failed));
    assert_eq!(scores(&all, None).await, before);
    db.abort(failed, &Outcome::internal_error("")).await.unwrap();
    assert_eq!(scores(&all, None).await, before);

    rejudge.token = Token::random();
    let again = judged(rejudge, scored(Verdict::WrongAnswer, 0.25)).await;
    assert_eq!(db.get(OURS, again, Parts::NONE).await.unwrap().unwrap().rejudge_of, Some(best));
    assert!(attempts().await.is_empty());
    let in_time =
        Filter { until: OffsetDateTime::from_unix_timestamp(1).ok(), ..Filter::default() };
    assert_eq!(scores(&in_time, None).await[0], ("a".to_owned(), 0.5, 2, partly));

    db.delete(best).await.unwrap();
    assert_eq!(db.state(again).await, None);
    assert_eq!(scores(&all, None).await[0], ("a".to_owned(), 0.5, 1, partly));
}

async fn a_copy_that_is_stored_after_its_source_was_deleted_goes_too(db: &Database) {
    let (kept, deleted) = (db.add_finished(new()).await, db.add_finished(new()).await);
    db.delete(deleted).await.unwrap();
    let (of_kept, of_deleted) = (db.add(new()).await, db.add(new()).await);
    let pairs = [(kept, of_kept), (deleted, of_deleted)];
    assert_eq!(db.delete_late_copies(OURS, &pairs).await.unwrap(), [of_deleted]);
    assert!(db.state(of_kept).await.is_some() && db.state(of_deleted).await.is_none());
}
