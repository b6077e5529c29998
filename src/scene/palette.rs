//! The picture's colours. Categories are muted, so that findings and highlights stand out.

use super::Change;
use crate::model::{Category, Severity};

/// Opaque sRGB.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Color(pub [u8; 3]);

impl Color {
    const fn hex(rgb: u32) -> Self {
        let [_, red, green, blue] = rgb.to_be_bytes();
        Self([red, green, blue])
    }

    /// The colour a `share` of the way from this one to `other`.
    pub fn mix(self, other: Self, share: f32) -> Self {
        let channel = |at: usize| (f32::from(self.0[at]) * (1.0 - share) + f32::from(other.0[at]) * share + 0.5) as u8;
        Self([channel(0), channel(1), channel(2)])
    }

    /// Black or white, whichever reads better on this colour.
    pub fn ink(self) -> Self {
        let [red, green, blue] = self.0.map(f32::from);
        Self::hex(if 0.3 * red + 0.59 * green + 0.11 * blue > 145.0 { 0x14161a } else { 0xffffff })
    }
}

#[derive(Debug)]
pub struct Palette {
    pub background: Color,
    /// The inside of a box.
    pub body: Color,
    pub text: Color,
    pub faint_text: Color,
    pub edge: Color,
    /// The line round a group.
    pub border: Color,
    /// What each level of open groups adds to the background.
    pub frame: Color,
    /// The band of a folded group.
    pub folded: Color,
    /// Inputs and outputs.
    pub terminal: Color,
    /// The selection, and the edges that leave it.
    pub accent: Color,
    /// The edges that reach the selection.
    pub incoming: Color,
    pub error: Color,
    pub warning: Color,
    pub note: Color,
    pub broadcast: Color,
    pub reduce: Color,
    pub matched: Color,
    pub added: Color,
    pub removed: Color,
    pub changed: Color,
    heat: [Color; 3],
}

static LIGHT: Palette = Palette {
    background: Color::hex(0xffffff),
    body: Color::hex(0xffffff),
    text: Color::hex(0x14161a),
    faint_text: Color::hex(0x555c68),
    edge: Color::hex(0x4d5460),
    border: Color::hex(0xb9c1cd),
    frame: Color::hex(0x5f7899),
    folded: Color::hex(0xdbe3ef),
    terminal: Color::hex(0xeceef1),
    accent: Color::hex(0x2563c9),
    incoming: Color::hex(0x15883e),
    error: Color::hex(0xc62828),
    warning: Color::hex(0xc27400),
    note: Color::hex(0x5b6b82),
    broadcast: Color::hex(0x00859b),
    reduce: Color::hex(0x9039d0),
    matched: Color::hex(0xf0b400),
    added: Color::hex(0x15883e),
    removed: Color::hex(0xc62828),
    changed: Color::hex(0xc2338f),
    heat: [Color::hex(0xe9edf2), Color::hex(0xf5b85c), Color::hex(0xa8231c)],
};

static DARK: Palette = Palette {
    background: Color::hex(0x16171a),
    body: Color::hex(0x24262b),
    text: Color::hex(0xeceef2),
    faint_text: Color::hex(0xa6adba),
    edge: Color::hex(0x949ba8),
    border: Color::hex(0x484e5a),
    frame: Color::hex(0x9db4d6),
    folded: Color::hex(0x384254),
    terminal: Color::hex(0x3b3e45),
    accent: Color::hex(0x6ea8fe),
    incoming: Color::hex(0x5fd38a),
    error: Color::hex(0xff7b72),
    warning: Color::hex(0xe8b04a),
    note: Color::hex(0x9db0ca),
    broadcast: Color::hex(0x3fd0e6),
    reduce: Color::hex(0xcf9bff),
    matched: Color::hex(0xffd84d),
    added: Color::hex(0x5fd38a),
    removed: Color::hex(0xff7b72),
    changed: Color::hex(0xff8ad0),
    heat: [Color::hex(0x33373f), Color::hex(0xa8602a), Color::hex(0xffd76a)],
};

impl Palette {
    pub fn new(dark: bool) -> &'static Self {
        if dark { &DARK } else { &LIGHT }
    }

    pub fn severity(&self, severity: Severity) -> Color {
        match severity {
            Severity::Error => self.error,
            Severity::Warning => self.warning,
            Severity::Note => self.note,
        }
    }

    pub fn change(&self, change: Change) -> Color {
        match change {
            Change::Added => self.added,
            Change::Removed => self.removed,
            Change::Changed => self.changed,
        }
    }

    /// The band of an op. White text reads on each, in both themes.
    pub fn category(&self, category: Category) -> Color {
        Color::hex(match category {
            Category::Layer => 0x35598f,
            Category::Activation => 0x84473c,
            Category::Pool => 0x426b3d,
            Category::Normalization => 0x33695f,
            Category::Reduction => 0x5e4d85,
            Category::Arithmetic => 0x484e59,
            Category::Quantization => 0x6e682f,
            Category::Data => 0x7a5f42,
            Category::Shape => 0x6f7580,
            Category::Control => 0x7d4268,
            Category::Other => 0x555555,
        })
    }

    /// From cold at 0 to hot at 1.
    pub fn heat(&self, share: f32) -> Color {
        let [cold, warm, hot] = self.heat;
        let share = share.clamp(0.0, 1.0) * 2.0;
        if share < 1.0 { cold.mix(warm, share) } else { warm.mix(hot, share - 1.0) }
    }
}
