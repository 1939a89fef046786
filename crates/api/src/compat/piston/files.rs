//! Turns Piston's list of files into a source, and the files that go with it.

use bytes::Bytes;
use gavel_core::{Attachment, Data, FilePath, Program};
use gavel_languages::Language;
use gavel_packages::MAX_ENTRIES;

use super::dialects::{Naming, Sources};
use super::fields::Fields;
use super::runtimes::Runtime;
use crate::http::{Error, Result, base64};

/// The ending of the name that a file gets when it has none.
const UNNAMED: &str = ".code";

pub struct SentFile {
    name: String,
    content: String,
    encoding: Option<String>,
}

struct File {
    path: FilePath,
    content: Bytes,
    is_code: bool,
}

pub fn read(fields: &Fields) -> Result<Vec<SentFile>> {
    let items = fields.items("files", MAX_ENTRIES)?;
    let items = items.ok_or_else(|| Error::bad_request("files is required as an array"))?;
    let read_one = |(index, item)| {
        let file = Fields::of(item)?;
        let content = file.text("content")?;
        let content = content.ok_or_else(|| invalid(index, "content is required as a string"))?;
        let name = file.text("name")?.filter(|name| !name.is_empty());
        Ok(SentFile {
            name: name.unwrap_or_else(|| format!("file{index}{UNNAMED}")),
            content,
            encoding: file.text("encoding")?.filter(|it| !it.is_empty() && it != "utf8"),
        })
    };
    items.into_iter().enumerate().map(read_one).collect()
}

/// Gives the program its source, its other files, and their names.
pub fn arrange(sent: Vec<SentFile>, runtime: &Runtime, program: &mut Program) -> Result<()> {
    let Runtime { dialect, language, .. } = runtime;
    let is_code = |file: &SentFile| file.encoding.is_none() || dialect.name == "file";
    if !sent.iter().any(is_code) {
        return Err(Error::bad_request("files must include at least one utf8 encoded file"));
    }
    let mut files = Vec::new();
    for (index, file) in sent.into_iter().enumerate() {
        let is_code = is_code(&file);
        let name = match is_code && dialect.naming != Naming::AsSent {
            true => with_ending(file.name, language),
            false => file.name,
        };
        let path = FilePath::new(&name).map_err(|why| invalid(index, &format!("name {why}")))?;
        if is_code && path.as_str().starts_with(['-', '+', '@']) {
            return Err(invalid(index, "name cannot start with -, + or @, as options do"));
        }
        let content = decode(file.content, file.encoding.as_deref());
        let content = content.ok_or_else(|| invalid(index, "content does not fit its encoding"))?;
        files.push(File { path, content: content.into(), is_code });
    }

    // A header may come first, but is not the entry point.
    let is_source = |file: &File| file.is_code && has_ending(&file.path, language);
    let first_source =
        files.iter().position(is_source).filter(|_| dialect.sources != Sources::None);
    let entry = first_source.or_else(|| files.iter().position(|file| file.is_code));
    let entry = files.remove(entry.unwrap_or_default());
    let keeps_its_name = match dialect.naming {
        Naming::AsSent => true,
        Naming::WithEnding => is_source(&entry),
        Naming::FixedEntry => false,
    };
    let path = match keeps_its_name {
        true => entry.path,
        false => language.source(&entry.content).map_err(Error::internal)?.file.path,
    };
    let clashes = |other: &FilePath| {
        *other == path || other.beneath(&path).is_some() || path.beneath(other).is_some()
    };
    if files.iter().any(|file| clashes(&file.path)) {
        let cause = format!("files have another in the place of the entry, {:?}", path.as_str());
        return Err(Error::bad_request(cause));
    }

    let joins = |file: &&File| match dialect.sources {
        Sources::None => false,
        Sources::InItsFolder => is_source(file) && file.path.parents().eq(path.parents()),
        Sources::All => is_source(file),
    };
    program.build.more_sources = files.iter().filter(joins).map(|it| it.path.clone()).collect();
    program.source_name = keeps_its_name.then_some(path);
    program.source = Some(entry.content);
    let attach = |File { path, content, .. }| Attachment {
        path,
        content: Data::Inline(content),
        executable: false,
    };
    program.files = files.into_iter().map(attach).collect();
    Ok(())
}

/// A name that has an ending of its own keeps it, so headers and data are found.
fn with_ending(name: String, language: &Language) -> String {
    let own = language.source_file().and_then(|file| file.rsplit_once('.'));
    let has_none = !name.rsplit(['/', '\\']).next().unwrap_or_default().contains('.');
    match (own, name.strip_suffix(UNNAMED)) {
        (Some((_, ending)), Some(stem)) => format!("{stem}.{ending}"),
        (Some((_, ending)), None) if has_none => format!("{name}.{ending}"),
        _ => name,
    }
}

fn has_ending(path: &FilePath, language: &Language) -> bool {
    let ending = path.as_str().rsplit_once('.').map(|(_, ending)| ending);
    language.extensions().iter().any(|usual| Some(usual.as_str()) == ending)
}

/// An encoding that Piston does not know is text.
fn decode(content: String, encoding: Option<&str>) -> Option<Vec<u8>> {
    match encoding {
        Some("base64") => base64::decode(content.as_bytes()),
        Some("hex") => {
            let half = |digit: &u8| char::from(*digit).to_digit(16);
            let byte = |pair: &[u8]| Some((half(pair.first()?)? << 4 | half(pair.get(1)?)?) as u8);
            let digits = content.bytes().filter(|byte| !byte.is_ascii_whitespace());
            Vec::from_iter(digits).chunks(2).map(byte).collect()
        }
        _ => Some(content.into_bytes()),
    }
}

fn invalid(index: usize, complaint: &str) -> Error {
    Error::bad_request(format!("files[{index}].{complaint}"))
}
