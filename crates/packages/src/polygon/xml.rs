//! The elements of `problem.xml`, as a tree.

use std::collections::BTreeMap;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

pub(crate) const FILE: &str = "problem.xml";
const MAX_DEPTH: usize = 16;

#[derive(Default)]
pub(super) struct Element {
    name: String,
    attributes: BTreeMap<String, String>,
    children: Vec<Element>,
    text: String,
}

impl Element {
    /// Gives the document's outermost element. No entity is expanded but those of XML itself.
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let (mut reader, mut open) = (Reader::from_str(text), Vec::new());
        loop {
            let closed = match reader.read_event().map_err(|error| error.to_string())? {
                Event::Start(_) if open.len() == MAX_DEPTH => {
                    return Err(format!("it is more than {MAX_DEPTH} levels deep"));
                }
                Event::Start(tag) => {
                    open.push(Self::of(&tag)?);
                    None
                }
                Event::Empty(tag) => Some(Self::of(&tag)?),
                Event::End(_) => open.pop(),
                Event::Text(text) => {
                    open.last_mut().into_iter().for_each(|it| it.text += &lossy(&*text));
                    None
                }
                Event::Eof => return Err("it ends too early".to_owned()),
                _ => None,
            };
            match (closed, open.last_mut()) {
                (Some(element), Some(parent)) => parent.children.push(element),
                (Some(root), None) => return Ok(root),
                (None, _) => {}
            }
        }
    }

    fn of(tag: &BytesStart) -> Result<Self, String> {
        let mut element = Self { name: lossy(tag.name()), ..Self::default() };
        // The check for repeated names takes quadratic time, and the last of them holds anyway.
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute.map_err(|error| error.to_string())?;
            let value = lossy(&*attribute.value);
            let value = unescape(&value).map_err(|error| error.to_string())?;
            element.attributes.insert(lossy(attribute.key), value.into_owned());
        }
        Ok(element)
    }

    /// The elements at a path such as `assets/solutions/solution`.
    pub(super) fn all(&self, path: &str) -> Vec<&Self> {
        path.split('/').fold(vec![self], |found, name| {
            found.iter().flat_map(|it| &it.children).filter(|child| child.name == name).collect()
        })
    }

    pub(super) fn first(&self, path: &str) -> Option<&Self> {
        self.all(path).first().copied()
    }

    /// An attribute that is empty counts as absent.
    pub(super) fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(super) fn text_of(&self, path: &str) -> Option<&str> {
        self.first(path).map(|element| element.text.trim())
    }
}

fn lossy(bytes: impl AsRef<[u8]>) -> String {
    String::from_utf8_lossy(bytes.as_ref()).into_owned()
}
