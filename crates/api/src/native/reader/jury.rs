//! Reads checkers and interactors.

use gavel_core::{Checker, Data, JsonRules, JuryProgram, Order, Protocol, TokenRules};

use super::cases::amount;
use super::{Object, Reader, Reading, boolean, language_field};
use crate::http::params::{Value, coerce};

pub const PROTOCOLS: [(&str, Protocol); 2] =
    [("testlib", Protocol::Testlib), ("icpc", Protocol::Icpc)];
const PROGRAM_KEYS: [&str; 5] = ["protocol", "language", "language_id", "source_code", "files"];
const TOKENS_KEYS: [&str; 3] = ["case_sensitive", "absolute_tolerance", "relative_tolerance"];
const JSON_KEYS: [&str; 3] = ["unordered", "absolute_tolerance", "relative_tolerance"];
const TYPES: [&str; 5] = ["lines", "exact", "tokens", "json", "program"];

impl Reader<'_> {
    pub fn checker(&self, value: &Value) -> Reading<Checker> {
        let Value::Object(params) = value else {
            return Err(r#"must be an object, such as {"type": "tokens"}"#.to_owned());
        };
        let with_keys = |keys: &[&str]| Object::of(params, &[&["type"], keys].concat());
        match Object(params)
            .choice("type", &TYPES.map(|it| (it, it)))?
            .ok_or("type can't be blank")?
        {
            "lines" => with_keys(&[]).map(|_| Checker::Lines),
            "exact" => with_keys(&[]).map(|_| Checker::Exact),
            "tokens" => token_rules(&with_keys(&TOKENS_KEYS)?).map(Checker::Tokens),
            "json" => json_rules(&with_keys(&JSON_KEYS)?).map(Checker::Json),
            _ => self.program(&with_keys(&PROGRAM_KEYS)?).map(Checker::Program),
        }
    }

    pub fn interactor(&self, value: &Value) -> Reading<JuryProgram> {
        self.program(&Object::new(value, &PROGRAM_KEYS)?)
    }

    fn program(&self, program: &Object) -> Reading<JuryProgram> {
        let protocol =
            program.choice("protocol", &PROTOCOLS)?.ok_or("protocol must be testlib or icpc")?;
        if coerce::word(program.0.get(language_field(program.0))).is_none() {
            return Err("needs a language or a language_id".to_owned());
        }
        let (language, version) = self.language(program.0)?;
        self.languages.check(language)?;
        if version.is_some_and(|it| self.languages.version(language.id()) != Some(&it)) {
            return Err(format!("language can only be {}", self.languages.name(language)));
        }

        let files = program.optional("files", |it| self.files(it).map(Some))?.unwrap_or_default();
        let source = program.optional("source_code", |it| self.text(it))?;
        let source = source.filter(|source| !source.trim_ascii().is_empty());
        match (language.is_multi_file(), &source) {
            (true, Some(_)) => return Err("source_code must be blank".to_owned()),
            (false, None) => return Err("source_code can't be blank".to_owned()),
            _ => {}
        }
        Ok(JuryProgram {
            protocol,
            language: language.id(),
            source: source.map(Data::Inline),
            files,
            build_arguments: Vec::new(),
            hidden: false,
        })
    }
}

fn token_rules(checker: &Object) -> Reading<TokenRules> {
    Ok(TokenRules {
        case_sensitive: checker.optional("case_sensitive", boolean)?.unwrap_or(true),
        absolute_tolerance: checker.optional("absolute_tolerance", amount)?,
        relative_tolerance: checker.optional("relative_tolerance", amount)?,
        ..TokenRules::default()
    })
}

fn json_rules(checker: &Object) -> Reading<JsonRules> {
    let orders =
        [("false", Order::Kept), ("true", Order::OuterIgnored), ("deep", Order::AllIgnored)];
    Ok(JsonRules {
        order: checker.choice("unordered", &orders)?.unwrap_or_default(),
        absolute_tolerance: checker.optional("absolute_tolerance", amount)?,
        relative_tolerance: checker.optional("relative_tolerance", amount)?,
    })
}
