//! Has the figures that a program shows saved as files, for a request that asks for files.

use std::path::Path;

use gavel_core::Request;
use gavel_languages::{Figures, Variables};
use gavel_sandbox::{Bundle, Command};
use memchr::memmem;

use crate::Fault;
use crate::program::PreparedProgram;

impl PreparedProgram<'_> {
    pub(crate) fn save_figures(
        &self,
        request: &Request,
        command: &mut Command,
        variables: &Variables,
    ) -> Result<(), Fault> {
        let Some(figures) = &self.tools.recipe.figures else { return Ok(()) };
        if request.plan.output_patterns().is_empty() || !self.mentions_any(&figures.when)? {
            return Ok(());
        }
        // A file or folder of the program's own keeps its name, and no figure is saved.
        if self.layout.files.entries()?.iter().any(|it| it.path.starts_with(Figures::FOLDER)) {
            return Ok(());
        }
        let mut bundle = Bundle::builder()?;
        for (name, text) in &figures.files {
            bundle.file(Path::new(Figures::FOLDER).join(name), text.as_bytes(), false)?;
        }
        command.files.push(bundle.finish()?);
        for (name, value) in &figures.env {
            command.env.retain(|(known, _)| known != name.as_str());
            command.env.push((name.into(), variables.text(value).into()));
        }
        Ok(())
    }

    /// Whether any of the program's sources holds one of the words. Its data is not searched.
    fn mentions_any(&self, words: &[String]) -> Result<bool, Fault> {
        let (files, endings) = (&self.layout.files, self.tools.language.extensions());
        let is_source = |path: &Path| {
            path == Path::new(&self.layout.entry)
                || endings.iter().any(|ending| path.extension() == Some(ending.as_ref()))
        };
        for entry in files.entries()?.iter().filter(|entry| is_source(&entry.path)) {
            let text = files.read(entry)?;
            if words.iter().any(|word| memmem::find(&text, word.as_bytes()).is_some()) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
