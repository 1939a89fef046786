use gavel_core::Verdict::{Accepted, WrongAnswer};

use crate::support::*;

async fn activity_adds_up_and_lasts_an_hour(db: &Database) {
    db.record_activity(OURS, Accepted, 100).await.unwrap();
    db.place.sql("UPDATE gavel.activity SET minute = minute - 30").await;
    for (verdict, runs) in [(Accepted, 2), (Accepted, 3), (WrongAnswer, 1)] {
        db.record_activity(OURS, verdict, runs).await.unwrap();
    }
    let runs = async |verdict| -> u64 {
        let activity = db.activity(None).await.unwrap();
        activity.iter().filter(|it| it.verdict == verdict).map(|it| it.runs).sum()
    };
    assert_eq!((runs(Accepted).await, runs(WrongAnswer).await), (105, 1));
    assert!((30..=31).contains(&db.activity(None).await.unwrap()[0].minutes_ago));

    db.place.sql("UPDATE gavel.activity SET minute = minute - 40").await;
    assert_eq!(runs(Accepted).await, 5);
    db.forget_old_activity().await.unwrap();
    db.place.sql("UPDATE gavel.activity SET minute = minute + 35").await;
    assert_eq!(runs(Accepted).await, 5);
}

on_both!(activity_adds_up_and_lasts_an_hour);
