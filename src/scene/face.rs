//! What is written on a box, and where on it.

use super::Text;
use crate::layout::{Point, Rect, Size};
use crate::model::{Category, GraphId, Severity, TensorId};
use crate::shapes::Strength;

pub(super) const TITLE_FONT: f64 = 13.5;
pub(super) const FIELD_FONT: f64 = 12.0;
pub(super) const LABEL_FONT: f64 = 12.0;
pub(super) const BAND_HEIGHT: f64 = 22.0;
pub(super) const LINE_HEIGHT: f64 = 15.0;
pub(super) const PADDING: f64 = 8.0;
/// Between a field's name and its value.
pub(super) const WORD_GAP: f64 = 4.0;
/// The room that a chevron or a plus takes before or after its text.
pub(super) const ICON_WIDTH: f64 = 14.0;
pub(super) const BADGE_SIZE: Size = Size::new(20.0, 14.0);
/// How far the boxes behind a stack stick out.
pub(super) const STACK_DEPTH: f64 = 6.0;
/// How far the halo of an error or a warning reaches.
pub(super) const HALO: f64 = 8.0;
const FIELD_GAP: f64 = 10.0;
/// Short fields share a line up to this width, even under a shorter title.
const COMFORTABLE_LINE: f64 = 164.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Op(Category),
    Group,
    /// A run of like blocks.
    Stack,
    /// An input or an output.
    Terminal,
    /// A tensor that comes from outside the picture.
    Outside,
    Missing,
}

/// What a click on a field does.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Action {
    #[default]
    None,
    Select(TensorId),
    /// Draws or folds the ops that compute the tensor.
    Arithmetic {
        tensor: TensorId,
        is_drawn: bool,
    },
    Enter(GraphId),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Tone {
    #[default]
    Plain,
    Broadcast,
    Reduce,
    Finding(Severity),
}

/// A name and a value in the body of a box.
#[derive(Debug, Default)]
pub(super) struct Field {
    pub name: Text,
    pub value: Text,
    pub tone: Tone,
    pub action: Action,
    /// Of its top left corner, from the box's.
    pub offset: [f32; 2],
}

impl Field {
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: Text::new(name), value: Text::new(value), ..Self::default() }
    }

    pub fn with_tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub fn with_action(self, action: Action) -> Self {
        Self { action, ..self }
    }

    pub fn has_icon(&self) -> bool {
        matches!(self.action, Action::Arithmetic { .. } | Action::Enter(_))
    }

    /// Where the value starts.
    pub fn indent(&self) -> f64 {
        if self.name.is_empty() { 0.0 } else { self.name.width(FIELD_FONT) + WORD_GAP }
    }

    fn width(&self) -> f64 {
        self.indent() + self.value.width(FIELD_FONT) + if self.has_icon() { ICON_WIDTH + 2.0 } else { 0.0 }
    }

    pub fn rect(&self, node: Rect) -> Rect {
        let [x, y] = self.offset.map(f64::from);
        Rect::at(node.min + Point::new(x, y), Size::new(self.width(), LINE_HEIGHT))
    }

    pub fn icon(&self, node: Rect) -> Rect {
        let rect = self.rect(node);
        Rect::spanning(rect.max, Point::new(rect.max.x - ICON_WIDTH, rect.min.y))
    }
}

/// The highlights of one op, or of all the ops in a folded group or a sub-graph.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Badges {
    pub broadcasts: u32,
    pub strength: Option<Strength>,
    pub reductions: u32,
    /// Of the gravest finding.
    pub severity: Option<Severity>,
}

impl Badges {
    pub fn add(&mut self, other: Self) {
        self.broadcasts += other.broadcasts;
        self.reductions += other.reductions;
        self.strength = self.strength.max(other.strength);
        self.severity = self.severity.into_iter().chain(other.severity).min();
    }

    /// The severity, if it is that of an error or a warning.
    pub fn grave(&self) -> Option<Severity> {
        self.severity.filter(|&severity| severity != Severity::Note)
    }

    /// The width of a badge that stands for `count` ops.
    pub fn width(count: u32) -> f64 {
        match count {
            0 => 0.0,
            1 => BADGE_SIZE.width,
            _ => BADGE_SIZE.width + 6.9 * f64::from(count.ilog10() + 1) + 1.0,
        }
    }
}

#[derive(Debug)]
pub(super) struct Face {
    pub kind: Kind,
    pub title: Text,
    /// Fainter text after the title.
    pub caption: Text,
    pub fields: Box<[Field]>,
    pub badges: Badges,
    pub size: Size,
    /// How much of the model's work it is; see [`crate::layout::Node::weight`].
    pub weight: u32,
}

impl Face {
    pub fn new(kind: Kind, title: Text, caption: Text, mut fields: Vec<Field>, badges: Badges) -> Self {
        let mut face = Self { kind, title, caption, fields: Box::default(), badges, size: Size::default(), weight: 1 };
        let badge_room = |count: u32| if count > 0 { Badges::width(count) + 3.0 } else { 0.0 };
        let mut width = face.heading_width() + badge_room(badges.broadcasts) + badge_room(badges.reductions);
        width = fields.iter().map(Field::width).fold(width, f64::max);

        let limit = width.max(COMFORTABLE_LINE);
        let (mut x, mut lines, mut may_share) = (0.0, 0.0, false);
        for field in &mut fields {
            let is_short = field.tone == Tone::Plain && !field.has_icon() && !field.name.is_empty() && !face.is_group();
            if !(may_share && is_short && x + field.width() <= limit) {
                (x, lines) = (0.0, lines + 1.0);
            }
            field.offset = [PADDING + x, BAND_HEIGHT + 3.0 + (lines - 1.0) * LINE_HEIGHT].map(|at| at as f32);
            width = width.max(x + field.width());
            x += field.width() + FIELD_GAP;
            may_share = is_short;
        }
        let body = if fields.is_empty() { 0.0 } else { lines * LINE_HEIGHT + 6.0 };
        // Whole steps leave slack, in which a changed number often fits without a new layout.
        face.size = Size::new(((width + 2.0 * PADDING) / 4.0).ceil().max(11.0) * 4.0, BAND_HEIGHT + body);
        let [before, after] = face.margins();
        face.size = Size::new(face.size.width + before + after, face.size.height + before + after);
        face.fields = fields.into();
        face
    }

    /// The room kept above and left of the box, and below and right of it.
    fn margins(&self) -> [f64; 2] {
        let halo = if self.badges.grave().is_some() { HALO } else { 0.0 };
        [halo, halo.max(if self.kind == Kind::Stack { STACK_DEPTH } else { 0.0 })]
    }

    /// The box itself, within the place that the layout gave it.
    pub fn body(&self, place: Rect) -> Rect {
        let [before, after] = self.margins().map(|margin| Point::new(margin, margin));
        Rect { min: place.min + before, max: place.max - after }
    }

    pub fn is_group(&self) -> bool {
        matches!(self.kind, Kind::Group | Kind::Stack)
    }

    /// The chevron of a group, the title and the caption.
    pub fn heading_width(&self) -> f64 {
        let caption = if self.caption.is_empty() { 0.0 } else { self.caption.width(FIELD_FONT) + 7.0 };
        self.title.width(TITLE_FONT) + caption + if self.is_group() { ICON_WIDTH } else { 0.0 }
    }
}
