//! Calls a Rust solution for the judge. As little as possible is generic, since only the rest is
//! compiled once. It is written for Rust 1.63, which Debian 12 has.

mod calls;
mod json;
mod nodes;
mod values;

use std::any::Any;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};

pub use calls::{constructor, function, method};
pub use json::{Output, Value};
pub use nodes::{read_list, read_tree, write_tree};
pub use values::{Decode, Encode};

/// What a solution may use without importing it.
pub mod prelude {
    pub use std::cell::RefCell;
    pub use std::cmp::{max, min, Ordering, Reverse};
    pub use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, VecDeque};
    pub use std::rc::Rc;
}

const REQUESTS: &str = "/proc/self/fd/100";
const REPLIES: &str = "/proc/self/fd/101";

/// One call, with what lasts from one call of a case to the next.
pub struct Call {
    name: String,
    is_class: bool,
    wants_value: bool,
    slots: Vec<calls::Slot>,
    object: Option<Box<dyn Any>>,
    output: Output,
}

impl Call {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn on(&mut self, object: impl Any) -> &mut Self {
        self.object = Some(Box::new(object));
        self
    }

    pub fn is_missing(&self) {
        let name = &self.name;
        give_up(&match (self.is_class, &self.object) {
            (true, Some(_)) => format!("?it has no method named {name}"),
            (true, None) => format!("?the source has no type named {name} with a function new"),
            _ => {
                format!("?the source has no function named {name}, in Solution or at the top level")
            }
        })
    }

    fn make(&mut self, name: &str, given: Vec<Value>, description: &Value, invoke: fn(&mut Self)) {
        let result = description.member("result").text().parse::<usize>().ok();
        let returns = &description.member("types").member(name).items()[0];
        let is_void = matches!(returns, Value::List(parts) if parts[0].text() == "void");
        self.name = name.to_owned();
        self.wants_value = result.is_none() && !is_void;
        self.slots = given.into_iter().map(calls::Slot::new).collect();
        let written = self.output.0.len();
        invoke(self);
        match result.map(|index| &self.slots[index].held) {
            Some(Some(changed)) => changed.write(&mut self.output),
            Some(None) => give_up(&format!("?{name} must borrow the argument that it changes")),
            None if self.output.0.len() == written => self.output.word(&"null"),
            None => {}
        }
    }
}

fn reply(line: &str) {
    let _ = io::stdout().flush();
    let replies = File::options().write(true).open(REPLIES);
    if replies.and_then(|mut it| it.write_all(format!("{line}\n").as_bytes())).is_err() {
        std::process::exit(1);
    }
}

fn give_up(line: &str) -> ! {
    reply(line);
    std::process::exit(0)
}

/// Answers cases until there are no more. `invoke` makes the call that it is given.
pub fn serve(invoke: fn(&mut Call)) {
    let requests = File::open(REQUESTS).into_iter().flat_map(|it| BufReader::new(it).lines());
    let mut requests = requests.map_while(Result::ok).map(|line| Value::parse(&line));
    let description = requests.next().unwrap_or(Value::Null);
    let is_class = matches!(description.member("class"), Value::Bool(true));
    for input in requests {
        let (name, slots, output) = (String::new(), Vec::new(), Output("=".to_owned()));
        let mut call = Call { name, is_class, wants_value: true, slots, object: None, output };
        if is_class {
            call.output.open('[');
            for mut step in input.into_items().into_iter().map(Value::into_items) {
                call.make(step.remove(0).text(), step, &description, invoke);
            }
            call.output.close(']');
        } else {
            call.make(description.member("name").text(), input.into_items(), &description, invoke);
        }
        reply(call.output.0.trim_end_matches(','));
    }
}
