//! Lets contenders take turns, so that whatever else the machine does falls on all alike.

use std::thread::{self, sleep};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};

/// A pause before each turn lets the cores fall idle, and the last contender's clean-up end.
const PAUSE: Duration = Duration::from_millis(50);

pub struct Contender<'a> {
    name: String,
    sample: Box<dyn Fn(usize) -> Result<Duration> + Sync + 'a>,
}

impl<'a> Contender<'a> {
    /// `sample` does the work once, for the client of that number, and says how long it took.
    pub fn new(name: &str, sample: impl Fn(usize) -> Result<Duration> + Sync + 'a) -> Self {
        Self { name: name.to_owned(), sample: Box::new(sample) }
    }
}

#[derive(Clone, Copy)]
pub struct Pace {
    /// The number of samples of each contender.
    pub samples: usize,
    /// The number of samples that each client takes back to back, in one turn.
    pub burst: usize,
    pub clients: usize,
}

/// One contender's times, in order of length.
pub struct Samples {
    pub name: String,
    times: Vec<Duration>,
}

/// A first sample of each contender warms its caches, and is not counted.
pub fn interleave(contenders: &[Contender], pace: Pace) -> Result<Vec<Samples>> {
    let take_turn = |contender: &Contender, burst| {
        sleep(PAUSE);
        let run = |client| (0..burst).map(|_| (contender.sample)(client)).collect();
        let times: Result<Vec<Vec<_>>> = side_by_side(0..pace.clients, run);
        anyhow::Ok(times.with_context(|| contender.name.clone())?.concat())
    };
    contenders.iter().try_for_each(|contender| take_turn(contender, 1).map(drop))?;

    let burst = pace.burst.min(pace.samples.div_ceil(pace.clients));
    let mut turns: Vec<_> = contenders.iter().map(|_| Vec::new()).collect();
    let mut order = Vec::from_iter(0..contenders.len());
    for _ in 0..pace.samples.div_ceil(burst * pace.clients) {
        fastrand::shuffle(&mut order);
        for &index in &order {
            turns[index].extend(take_turn(&contenders[index], burst)?);
        }
    }
    Ok(contenders.iter().zip(turns).map(|(it, times)| Samples::new(&it.name, times)).collect())
}

/// Does `work` on each item, each on a thread of its own.
pub fn side_by_side<I: Send, T: Send>(
    items: impl Iterator<Item = I>,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let work = &work;
    thread::scope(|scope| {
        let threads: Vec<_> = items.map(|item| scope.spawn(move || work(item))).collect();
        threads.into_iter().map(|it| it.join().map_err(|_| anyhow!("a client panicked"))?).collect()
    })
}

impl Samples {
    pub fn new(name: &str, mut times: Vec<Duration>) -> Self {
        times.sort_unstable();
        Self { name: name.to_owned(), times }
    }

    pub fn len(&self) -> usize {
        self.times.len()
    }

    /// The percentile in milliseconds, by nearest rank.
    pub fn percentile(&self, percent: usize) -> f64 {
        let rank = (self.len() * percent).div_ceil(100);
        self.times.get(rank.saturating_sub(1)).map_or(f64::NAN, |time| time.as_secs_f64() * 1e3)
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }

    pub fn mean(&self) -> f64 {
        self.times.iter().sum::<Duration>().as_secs_f64() * 1e3 / self.len() as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_go_by_nearest_rank() {
        let samples =
            |count| Samples::new("", (1..=count).rev().map(Duration::from_secs).collect());
        let figures = |it: Samples| [it.median(), it.percentile(99), it.mean()].map(|ms| ms / 1e3);
        assert_eq!(figures(samples(200)), [100.0, 198.0, 100.5]);
        assert_eq!(figures(samples(3)), [2.0, 3.0, 2.0]);
    }
}
