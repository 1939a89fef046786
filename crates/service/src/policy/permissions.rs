//! What a caller may do, and which features a request may use.

use std::net::SocketAddr;

use gavel_core::{AddressRules, Callback, CallbackTarget, Disclosure, Forbidden, Tenant, TenantId};
use gavel_languages::Language;

use super::settings::Policy;
use crate::error::{Error, Result};
use crate::principal::{ApiKeys, Principal};

#[derive(Clone, Copy, Debug)]
pub enum Feature {
    Wait,
    Batches,
    Delete,
    Callbacks,
    Archives,
    Arguments,
    CompilerOptions,
    PerProcessTime,
    PerProcessMemory,
    Network,
}

impl Policy {
    pub fn require(&self, feature: Feature) -> Result<()> {
        let on = &self.features;
        let (is_on, refusal) = match feature {
            Feature::Wait => (on.wait, "wait not allowed"),
            Feature::Batches => (on.batches, "batched submissions are not allowed"),
            Feature::Delete => (on.delete, "delete not allowed"),
            Feature::Callbacks => (on.callbacks, "setting callback is not allowed"),
            Feature::Archives => (on.additional_files, "setting additional files is not allowed"),
            Feature::Arguments => (on.arguments, "setting command line arguments is not allowed"),
            Feature::CompilerOptions => {
                (on.compiler_options, "setting compiler options is not allowed")
            }
            Feature::PerProcessTime => (on.per_process_time, "this option cannot be enabled"),
            Feature::PerProcessMemory => (on.per_process_memory, "this option cannot be enabled"),
            Feature::Network => (on.network, "enabling network is not allowed"),
        };
        ensure(is_on, refusal)
    }

    /// Checks that the server is not in maintenance.
    pub fn check_open(&self) -> Result<()> {
        self.maintenance.clone().map_or(Ok(()), |message| Err(Error::Maintenance(message)))
    }

    pub fn authorize(&self, principal: &Principal) -> Result<()> {
        match (principal.is_authorized(), principal.has_tenant_key()) {
            (true, _) => Ok(()),
            (false, true) => Err(unauthorized("this needs a key with the role manage")),
            (false, false) => self.require_operator(principal),
        }
    }

    /// Checks that the caller is the operator. A tenant's key is never enough.
    pub fn require_operator(&self, principal: &Principal) -> Result<()> {
        if principal.is_operator() {
            return Ok(());
        }
        let ApiKeys { header, keys } = &self.access.authorization;
        let cause = if keys.is_empty() {
            "the server has no AUTHZ_TOKEN".to_owned()
        } else if principal.has_tenant_key() {
            format!("this needs the operator's API key in the {header} header")
        } else {
            format!("send a valid API key in the {header} header")
        };
        Err(unauthorized(cause))
    }

    /// Checks that the caller may now change the tenants or the toolchains.
    pub fn check_may_operate(&self, principal: &Principal) -> Result<()> {
        self.require_operator(principal).and_then(|()| self.check_open())
    }

    /// Checks that the caller may now change what belongs to others in its tenant.
    pub fn check_may_change(&self, principal: &Principal) -> Result<()> {
        self.authorize(principal).and_then(|()| self.check_open())
    }

    /// How much the caller sees of hidden cases. Only an authorized one may ask to `reveal` them.
    pub fn disclosure(&self, principal: &Principal, reveal: bool) -> Result<Disclosure> {
        match (reveal, principal.is_authorized()) {
            (true, _) => self.authorize(principal).map(|()| Disclosure::Everything),
            (false, true) => Ok(Disclosure::Figures),
            (false, false) => Ok(Disclosure::Verdicts),
        }
    }

    pub fn check_batch_size(&self, size: usize) -> Result<()> {
        let most = self.capacity.batch;
        ensure(size > 0, "there should be at least one submission in a batch")?;
        let refusal = "number of submissions in a batch should be less than or equal to";
        ensure(size as u64 <= most.into(), format_args!("{refusal} {most}"))
    }

    /// Checks that a program may have compiler options, in its language if that is known.
    pub fn check_compiler_options(&self, language: Option<&Language>) -> Result<()> {
        const ONLY_FOR: &str = "setting compiler options is only allowed for";
        self.require(Feature::CompilerOptions)?;
        let Some(language) = language else { return Ok(()) };
        ensure(language.is_compiled(), format_args!("{ONLY_FOR} compiled languages"))?;
        let (allowed, name) = (&self.features.compiler_options_languages, language.name(None));
        let listed = match allowed.as_slice() {
            [] => return Ok(()),
            [only] => only.clone(),
            [others @ .., last] => format!("{} and {last}", others.join(", ")),
        };
        let is_listed = allowed.iter().any(|family| name.split(' ').next() == Some(family));
        ensure(is_listed, format_args!("{ONLY_FOR} {listed}"))
    }

    /// The rule for the default tenant, unless that has one of its own.
    pub fn allows_private_callbacks(&self) -> bool {
        self.private_callbacks.unwrap_or(self.access.needs_key() || self.access.is_local())
    }

    /// Checks a callback's target, which must not be one of the deployment's own `services`. A blank
    /// URL is kept so that it can be shown, and is never called.
    pub fn callback(
        &self,
        url: String,
        services: &[SocketAddr],
        tenant: &Tenant,
    ) -> Result<Callback> {
        let own_rule = tenant.settings.allow_private_callbacks;
        let (allow_private, remedy) = match (own_rule, tenant.id) {
            (None, TenantId::DEFAULT) => {
                (self.allows_private_callbacks(), "set CALLBACKS_ALLOW_PRIVATE to allow it")
            }
            _ => (own_rule == Some(true), "the tenant's allow_private_callbacks would allow it"),
        };
        if !url.trim().is_empty() {
            self.require(Feature::Callbacks)?;
            let target = CallbackTarget::parse(&url).map_err(violation)?;
            let rules = AddressRules { allow_private, services };
            target.check_visible(&rules).map_err(|forbidden| match forbidden {
                Forbidden::Private => violation(format!("{forbidden}; {remedy}")),
                _ => violation(forbidden),
            })?;
        }
        Ok(Callback { url, allow_private })
    }
}

pub(super) fn ensure(is_allowed: bool, refusal: impl ToString) -> Result<()> {
    if is_allowed { Ok(()) } else { Err(violation(refusal)) }
}

fn unauthorized(cause: impl std::fmt::Display) -> Error {
    Error::Forbidden(format!("authorization failed: {cause}"))
}

fn violation(refusal: impl ToString) -> Error {
    Error::Violation(refusal.to_string())
}
