//! Defines metrics, each with a fixed number of labels.

#![expect(clippy::expect_used, reason = "only a bad name can fail, and names are constants")]

use prometheus::core::{Collector, MetricVec, MetricVecBuilder};
use prometheus::{GaugeVec, HistogramOpts, HistogramVec, IntCounterVec, Opts, TextEncoder};

/// The buckets reach from an empty program's run to a long wait in the queue.
const SECONDS: [f64; 16] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 5., 10., 30., 120., 600.];

pub(crate) type Counters<const LABELS: usize> = Family<IntCounterVec, LABELS>;
pub(crate) type Gauges<const LABELS: usize> = Family<GaugeVec, LABELS>;
pub(crate) type Times<const LABELS: usize> = Family<HistogramVec, LABELS>;

pub(crate) struct Family<V, const LABELS: usize>(V);

impl<B: MetricVecBuilder, const LABELS: usize> Family<MetricVec<B>, LABELS> {
    /// The series with these label values, which is exported from now on.
    pub fn with(&self, values: [&str; LABELS]) -> B::M {
        self.0.with_label_values(&values)
    }
}

#[derive(Default)]
pub(crate) struct Registry(prometheus::Registry);

impl Registry {
    pub fn counter<const N: usize>(
        &self,
        name: &str,
        labels: [&str; N],
        help: &str,
    ) -> Counters<N> {
        self.add(IntCounterVec::new(Opts::new(name, help), &labels))
    }

    pub fn gauge<const N: usize>(&self, name: &str, labels: [&str; N], help: &str) -> Gauges<N> {
        self.add(GaugeVec::new(Opts::new(name, help), &labels))
    }

    pub fn time<const N: usize>(&self, name: &str, labels: [&str; N], help: &str) -> Times<N> {
        self.add(HistogramVec::new(HistogramOpts::new(name, help).buckets(SECONDS.into()), &labels))
    }

    pub fn render(&self) -> String {
        TextEncoder::new().encode_to_string(&self.0.gather()).expect("metrics have names")
    }

    fn add<V, const N: usize>(&self, family: prometheus::Result<V>) -> Family<V, N>
    where
        V: Collector + Clone + 'static,
    {
        let family = family.expect("a metric's name and labels are valid");
        self.0.register(Box::new(family.clone())).expect("a metric's name is its own");
        Family(family)
    }
}
