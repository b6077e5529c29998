//! Text with its width, measured in the window's font without a window.

use std::borrow::Cow;
use std::sync::LazyLock;

use skrifa::instance::{LocationRef, Size};
use skrifa::{FontRef, MetadataProvider};
use unicode_width::UnicodeWidthChar;

use crate::report::plain;

/// The font of the canvas and of PNG files.
pub const FONT: &[u8] = epaint_default_fonts::UBUNTU_LIGHT;
const LONGEST: usize = 64;

/// Advances, in ems, of the characters up to the end of the general punctuation. Zero where the font has none.
static ADVANCES: LazyLock<Vec<f32>> = LazyLock::new(|| {
    let Ok(font) = FontRef::new(FONT) else { return Vec::new() };
    let (charmap, metrics) = (font.charmap(), font.glyph_metrics(Size::new(1000.0), LocationRef::default()));
    let advance = |c: char| metrics.advance_width(charmap.map(c)?);
    ('\0'..'\u{2070}').map(|c| advance(c).unwrap_or(0.0) / 1000.0).collect()
});

/// One line, safe to draw and short enough to read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text {
    string: Box<str>,
    ems: f32,
}

impl Text {
    /// Control characters are spelt out, and the middle of a long text becomes an ellipsis.
    pub fn new(text: impl Into<String>) -> Self {
        let mut text: String = text.into();
        if let Cow::Owned(spelt) = plain(&text) {
            text = spelt;
        }
        if text.len() > LONGEST && text.chars().count() > LONGEST {
            let at = |index: Option<(usize, char)>| index.map_or(0, |(at, _)| at);
            let middle = at(text.char_indices().nth(LONGEST / 2))..at(text.char_indices().nth_back(LONGEST / 2 - 2));
            text.replace_range(middle, "…");
        }
        let advances = &*ADVANCES;
        let advance = |c: char| match advances.get(c as usize) {
            Some(&advance) if advance > 0.0 => advance,
            // A system font will draw it, so leave it ample room.
            _ => [0.0, 0.8, 1.02][c.width().unwrap_or(0).min(2)],
        };
        Self { ems: text.chars().map(advance).sum(), string: text.into_boxed_str() }
    }

    pub fn as_str(&self) -> &str {
        &self.string
    }

    pub fn is_empty(&self) -> bool {
        self.string.is_empty()
    }

    pub fn width(&self, font_size: f64) -> f64 {
        f64::from(self.ems) * font_size
    }
}
