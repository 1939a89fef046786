use gavel_core::{
    InstalledLanguage, Kilobytes, Outcome, Problem, ProblemState, Request, VerificationLimits,
};
use gavel_judge::{Fault, Hooks, Judge, Verifier};
use gavel_languages::registry::Installs;

/// The part of a [`Judge`] that a worker uses. Tests replace it with one that fails on demand.
pub(crate) trait Engine: Send + Sync {
    fn judge(&self, request: &Request, hooks: &Hooks) -> Result<Outcome, Fault>;
    fn verify(
        &self,
        problem: &mut Problem,
        limits: VerificationLimits,
        hooks: &Hooks,
    ) -> Result<ProblemState, Fault>;
    fn languages(&self) -> Vec<InstalledLanguage>;
    fn memory(&self) -> Kilobytes;
    fn is_warm(&self) -> bool;
    fn sandbox(&self) -> &'static str;
    fn on_change(&self, listener: Box<dyn Fn() + Send + Sync>);

    fn installs(&self) -> Option<Installs> {
        None
    }
}

impl Engine for Judge {
    fn judge(&self, request: &Request, hooks: &Hooks) -> Result<Outcome, Fault> {
        self.judge_with(request, hooks)
    }

    fn verify(
        &self,
        problem: &mut Problem,
        limits: VerificationLimits,
        hooks: &Hooks,
    ) -> Result<ProblemState, Fault> {
        Verifier { judge: self, limits, hooks }.verify(problem)
    }

    fn languages(&self) -> Vec<InstalledLanguage> {
        Judge::languages(self)
    }

    fn memory(&self) -> Kilobytes {
        Judge::memory(self)
    }

    fn is_warm(&self) -> bool {
        Judge::is_warm(self)
    }

    fn sandbox(&self) -> &'static str {
        self.level().name()
    }

    fn on_change(&self, listener: Box<dyn Fn() + Send + Sync>) {
        Judge::on_change(self, listener);
    }

    fn installs(&self) -> Option<Installs> {
        Some(Judge::installs(self))
    }
}
