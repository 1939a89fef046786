//! The files that a run wrote: its images, which a model can look at, and the names of the rest.

use gavel_core::{Artifact, Kilobytes, OutputScope, Plan, Request, SingleRun, shortened};
use imagesize::ImageType;
use rmcp::model::ContentBlock;

use crate::http::base64;

pub const MAX_IMAGES: usize = 10;
/// In Base64 this stays below 5 MB, which is the most that some models take in an image.
pub const MAX_IMAGES_SIZE: Kilobytes = Kilobytes(3584);
/// Some models refuse a whole conversation that has a wider or a taller image in it.
pub const MAX_PIXELS: usize = 8000;
const MAX_NAMES: usize = 100;
const MAX_NAME_CHARACTERS: usize = 200;
const IMAGE_ENDINGS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];

/// Has a single run bring back its images, and the names of its other new files.
pub fn ask_for_written(request: &mut Request) {
    let endings = IMAGE_ENDINGS.iter().flat_map(|it| [(*it).to_owned(), it.to_uppercase()]);
    request.plan = Plan::Once(SingleRun {
        output_patterns: endings.map(|ending| format!("**/*.{ending}")).collect(),
        output_scope: OutputScope::Written,
        ..request.plan.single_run().cloned().unwrap_or_default()
    });
    request.max_files_size = request.max_files_size.min(MAX_IMAGES_SIZE);
}

#[derive(Default)]
pub struct WrittenFiles {
    pub images: Vec<ContentBlock>,
    /// The name of each of `images`.
    pub image_names: Vec<String>,
    pub other_names: Vec<String>,
    /// A sentence for each kind of thing that was left out.
    pub notes: Vec<String>,
}

impl WrittenFiles {
    pub fn of(artifacts: &[Artifact]) -> Self {
        let mut sorted = Vec::from_iter(artifacts);
        // This puts `figure-10.png` after `figure-9.png`.
        sorted.sort_by_key(|&Artifact { name, .. }| (name.len(), name));
        let (mut files, mut unshown) = (Self::default(), 0);
        for Artifact { name, content } in sorted {
            let short_name = shortened(name, MAX_NAME_CHARACTERS).to_owned();
            if let Some(media_type) =
                media_type(content).filter(|_| files.images.len() < MAX_IMAGES)
            {
                files.images.push(ContentBlock::image(base64::encode(content), media_type));
                files.image_names.push(short_name);
            } else {
                unshown += usize::from(is_named_as_image(name));
                files.other_names.push(short_name);
            }
        }
        if unshown > 0 {
            files.notes.push(format!(
                "Images that are not shown: {unshown}. At most {MAX_IMAGES} valid ones are, of \
                 {MAX_IMAGES_SIZE} KB in all and {MAX_PIXELS} pixels a side."
            ));
        }
        if let unlisted @ 1.. = files.other_names.len().saturating_sub(MAX_NAMES) {
            files.other_names.truncate(MAX_NAMES);
            files.notes.push(format!("Files that are not listed: {unlisted}."));
        }
        files
    }
}

fn is_named_as_image(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, it)| IMAGE_ENDINGS.contains(&it.to_lowercase().as_str()))
}

/// The content decides, since a model's API refuses an image that is not of its stated type.
fn media_type(content: &[u8]) -> Option<&'static str> {
    let size = imagesize::blob_size(content).ok()?;
    let fits = [size.width, size.height].iter().all(|side| (1..=MAX_PIXELS).contains(side));
    match imagesize::image_type(content).ok().filter(|_| fits)? {
        ImageType::Png => Some("image/png"),
        ImageType::Jpeg => Some("image/jpeg"),
        ImageType::Gif => Some("image/gif"),
        ImageType::Webp => Some("image/webp"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::testing::seeded;

    const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

    fn png(name: &str, width: u32) -> Artifact {
        let content = [PNG, &width.to_be_bytes(), &[0, 0, 0, 1]].concat().into();
        Artifact { name: name.to_owned(), content }
    }

    fn empty(name: &str) -> Artifact {
        Artifact { name: name.to_owned(), content: Default::default() }
    }

    #[test]
    fn only_an_image_that_a_model_takes_is_shown() {
        let all = [png("a.jpg", 8000), png("b.png", 8001), empty("c.PNG"), empty("d.csv")];
        let files = WrittenFiles::of(&all);
        assert_eq!(
            files.images,
            [ContentBlock::image(base64::encode(&all[0].content), "image/png")]
        );
        assert_eq!(files.image_names, ["a.jpg"]);
        assert_eq!(files.other_names, ["b.png", "c.PNG", "d.csv"]);
        assert!(files.notes.concat().starts_with("Images that are not shown: 2."));
    }

    #[test]
    fn the_first_figures_are_shown_and_the_rest_are_counted() {
        let name = |number| format!("figure-{number}.png");
        let all = Vec::from_iter((1..=113).rev().map(|number| png(&name(number), 1)));
        let files = WrittenFiles::of(&all);
        assert_eq!(files.image_names, Vec::from_iter((1..=10).map(name)));
        assert_eq!((files.images.len(), files.other_names.len()), (10, 100));
        assert!(files.notes[0].starts_with("Images that are not shown: 103."));
        assert_eq!(files.notes[1], "Files that are not listed: 3.");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_damaged_image_never_gets_another_type(
            (head, own) in select(vec![
                (PNG, "image/png"),
                (&b"\xff\xd8\xff"[..], "image/jpeg"),
                (&b"GIF89a"[..], "image/gif"),
                (&b"RIFF\0\0\0\0WEBPVP8"[..], "image/webp"),
            ]),
            rest in vec(prop_oneof![Just(0), Just(255), any::<u8>()], 0..40),
        ) {
            prop_assert!(media_type(&[head, &rest].concat()).is_none_or(|found| found == own));
        }
    }
}
