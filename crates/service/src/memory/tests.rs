use std::iter::repeat_with;
use std::pin::pin;

use super::*;

const MB: usize = 1 << 20;

/// Takes reservations of one size until there is no room for another.
fn fill(budget: &MemoryBudget, bytes: usize) -> Vec<Reservation> {
    let take = |mut it: Reservation| it.try_keep(bytes).is_ok().then_some(it);
    repeat_with(|| budget.reservation()).map_while(take).collect()
}

async fn is_pending(future: impl Future) -> bool {
    tokio::select! {
        biased;
        _ = future => false,
        () = async {} => true,
    }
}

#[test]
fn whatever_fills_the_budget_leaves_room_for_smaller_requests() {
    let budget = MemoryBudget::new(576 * MB);
    let held = [16 * MB, 250 << 10, 64 << 10, 32 << 10].map(|bytes| fill(&budget, bytes));
    assert_eq!(held[0].len(), 24);
    assert!(held.iter().all(|it| !it.is_empty()) && budget.used() < budget.total());
    drop(held);
    assert_eq!(budget.used(), 0);
}

#[test]
fn what_is_held_can_be_worked_on_and_strangers_get_a_third() {
    let budget = MemoryBudget::new(576 * MB);
    let mut stranger = budget.anonymous_reservation();
    assert!(stranger.try_keep(160 * MB).is_ok());
    assert!(budget.anonymous_reservation().try_keep(64 * MB).is_err());
    let mut held = fill(&budget, 32 * MB);
    assert_eq!(budget.used(), 384 * MB);
    assert!(held[0].try_work(192 * MB).is_ok() && held[1].try_work(33 * MB).is_err());
}

#[tokio::test(start_paused = true)]
async fn what_is_larger_than_the_budget_goes_alone_but_for_small_requests() {
    let budget = MemoryBudget::new(576 * MB);
    let mut huge = budget.reservation();
    huge.keep(1000 * MB, 4000 * MB).await.unwrap();
    huge.work(4000 * MB).await.unwrap();
    assert!(budget.reservation().keep(MB, MB).await.is_err());
    assert!(budget.reservation().try_keep(32 << 10).is_ok());
}

#[tokio::test(start_paused = true)]
async fn waiters_are_served_smallest_first_and_stay_while_the_line_moves() {
    let budget = MemoryBudget::new(576 * MB);
    let mut held = fill(&budget, 16 * MB);
    let (mut large, mut small) = (budget.reservation(), budget.reservation());
    let (mut large, mut small) = (pin!(large.keep(32 * MB, 0)), pin!(small.keep(16 * MB, 0)));
    assert!(is_pending(&mut large).await && is_pending(&mut small).await);
    tokio::time::advance(STALL - Duration::from_secs(1)).await;
    held.pop();
    assert_eq!(small.await, Ok(()));
    tokio::time::advance(STALL - Duration::from_secs(1)).await;
    assert!(is_pending(&mut large).await);
    assert_eq!(large.await, Err(no_room()));
}

#[tokio::test]
async fn a_waiter_that_goes_away_leaves_nothing_behind() {
    let budget = MemoryBudget::new(576 * MB);
    let held = fill(&budget, 16 * MB);
    assert!(is_pending(budget.reservation().keep(MB, MB)).await);
    {
        let mut served = budget.reservation();
        let mut waiting = pin!(served.keep(MB, MB));
        assert!(is_pending(&mut waiting).await);
        drop(held);
        assert_eq!(budget.used(), MB);
    }
    assert!(budget.used() == 0 && !is_pending(budget.relieved()).await);
}
