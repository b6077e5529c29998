//! Paints boxes: their bands, rows, badges and halos.

use super::icons::{self, Glyph};
use super::{Detail, GRAIN, Painter, Picture, Shape, Stroke, at_least};
use crate::layout::{Point, Rect, Size};
use crate::scene::face::{
    Action, BADGE_SIZE, BAND_HEIGHT, Badges, FIELD_FONT, Face, Field, HALO, ICON_WIDTH, Kind, PADDING, STACK_DEPTH,
    TITLE_FONT, Tone,
};
use crate::scene::marks::NodeLight;
use crate::scene::{Change, Color, Item, Palette, Text};
use crate::shapes::Strength;

const RADIUS: f64 = 5.0;
/// Smaller text than this is not drawn.
const SMALLEST_FONT: f64 = 6.5;

/// The size at which a title fills its box, if that can be read.
pub(super) fn title_size(face: &Face, pixels: Rect) -> Option<f64> {
    let size = ((pixels.width() - 3.0) / face.title.width(1.0)).min(pixels.height() * 0.9).min(12.0);
    (size >= SMALLEST_FONT).then_some(size)
}

pub(super) fn band_color(face: &Face, light: NodeLight, palette: &Palette) -> Color {
    match (face.kind, light.heat) {
        (Kind::Op(_) | Kind::Group | Kind::Stack, Some(heat)) => palette.heat(heat),
        (Kind::Op(category), _) => palette.category(category),
        (Kind::Group | Kind::Stack, _) => palette.folded,
        (Kind::Terminal, _) => palette.terminal,
        (Kind::Outside, _) => palette.background,
        (Kind::Missing, _) => palette.error.mix(palette.background, 0.8),
    }
}

/// The colour of a box too small for its badges: that of its highlight, if it has one worth seeing.
pub(super) fn block_color(face: &Face, light: NodeLight, palette: &Palette) -> Color {
    match face.kind {
        _ if light.heat.is_some() => band_color(face, light, palette),
        Kind::Op(_) if face.badges.strength > Some(Strength::Quiet) => palette.broadcast,
        Kind::Op(_) if face.badges.reductions > 0 => palette.reduce,
        Kind::Op(_) => band_color(face, light, palette),
        _ => band_color(face, light, palette).mix(palette.edge, 0.3),
    }
}

/// A box with what is needed to paint it.
#[derive(Clone, Copy)]
struct Subject<'a> {
    face: &'a Face,
    light: NodeLight,
    /// In the scene.
    rect: Rect,
}

impl<'a> Painter<'a> {
    fn subject(&self, node: u32) -> Subject<'a> {
        let (Picture { scene, lights, .. }, at) = (self.picture, node as usize);
        Subject { face: &scene.faces[at], light: lights.nodes[at], rect: scene.body_of(node) }
    }

    fn shaded(&self, color: Color, light: NodeLight) -> Color {
        if light.dimmed { self.faded(color) } else { color }
    }

    pub(super) fn blocks(&mut self) {
        for found in self.visit(&self.picture.scene.geometry.nodes, GRAIN) {
            let Subject { face, light, .. } = self.subject(found.id);
            let color = self.shaded(block_color(face, light, self.picture.palette), light);
            self.put(Shape::Block(at_least(self.pixels(found.rect), 2.0, 1.0), color));
        }
    }

    pub(super) fn halo(&mut self, node: u32) {
        let Picture { palette, lights, .. } = self.picture;
        let Subject { face, light, rect } = self.subject(node);
        let badges = face.badges;
        let grave = badges.grave().map(|severity| palette.severity(severity));
        let glow = [
            (light.matched, palette.matched),
            (light.change.is_some(), palette.change(light.change.unwrap_or(Change::Changed))),
            (lights.marks.broadcasts && badges.broadcasts > 0, palette.broadcast),
            (lights.marks.reductions && badges.reductions > 0, palette.reduce),
        ];
        let glow = glow.into_iter().find_map(|(is_on, color)| is_on.then_some(color));
        let rings: [Option<(f64, Color, f32)>; 3] = match (grave, glow) {
            (Some(grave), _) => {
                [Some((HALO, glow.unwrap_or(grave), 0.8)), Some((5.0, grave, 0.55)), Some((2.0, grave, 0.0))]
            }
            (None, Some(glow)) => [None, Some((4.5, glow, 0.68)), Some((2.0, glow, 0.0))],
            (None, None) => [None; 3],
        };
        let (scale, pixels) = (self.zoom.max(0.55), self.pixels(rect));
        let radius = self.radius(face);
        for (spread, color, fade) in rings.into_iter().flatten() {
            let fill = color.mix(palette.background, fade);
            self.rounded(pixels.expanded(spread * scale), radius + spread * scale, Some(fill), None);
        }
        let is_hovered = self.picture.hovered == Some(self.picture.scene.cast.nodes[node as usize].subject.item());
        if light.selected || is_hovered {
            let spread = rings.into_iter().flatten().map(|ring| ring.0 + 1.0).fold(3.5, f64::max) * scale;
            let color = if light.selected { palette.accent } else { palette.accent.mix(palette.background, 0.55) };
            self.rounded(pixels.expanded(spread), radius + spread, None, Some(self.stroke(2.0, color)));
        }
    }

    fn radius(&self, face: &Face) -> f64 {
        let is_round = matches!(face.kind, Kind::Terminal | Kind::Outside | Kind::Missing) && face.fields.is_empty();
        self.zoom * if is_round { BAND_HEIGHT / 2.0 } else { RADIUS }
    }

    pub(super) fn node(&mut self, node: u32) {
        let palette = self.picture.palette;
        let subject @ Subject { face, light, rect } = self.subject(node);
        let (pixels, radius) = (self.pixels(rect), self.radius(face));
        let band = band_color(face, light, palette);
        let rim = match face.kind {
            Kind::Op(_) => band.mix(palette.text, if light.heat.is_some() { 0.4 } else { 0.15 }),
            Kind::Missing => palette.error,
            _ => palette.edge.mix(band, 0.3),
        };
        let rim = Some(self.stroke(1.0, self.shaded(rim, light)));
        if face.kind == Kind::Stack {
            for shift in [STACK_DEPTH, STACK_DEPTH / 2.0] {
                let behind = pixels.moved(Point::new(shift, shift) * self.zoom);
                self.rounded(behind, radius, Some(self.shaded(band, light)), rim);
            }
        }
        if self.detail == Detail::Titles {
            return self.title_only(subject, rim);
        }
        let fill = Some(self.shaded(band, light));
        if face.fields.is_empty() {
            self.rounded(pixels, radius, fill, rim);
        } else {
            self.rounded(pixels, radius, Some(palette.body), None);
            let top = Rect::at(pixels.min, Size::new(pixels.width(), BAND_HEIGHT * self.zoom));
            self.put(Shape::Box { rect: top, radii: [radius, 0.0], fill, stroke: None });
            self.rounded(pixels, radius, None, rim);
        }

        let has_badges = face.badges.broadcasts + face.badges.reductions > 0;
        let is_centred = face.fields.is_empty() && !has_badges;
        let left = if is_centred { rect.center().x - face.heading_width() / 2.0 } else { rect.min.x + PADDING };
        let ink = if light.dimmed { palette.faint_text.mix(palette.background, 0.3) } else { band.ink() };
        self.heading(face, Point::new(left, rect.min.y + BAND_HEIGHT / 2.0), Glyph::Right, [ink, ink.mix(band, 0.22)]);
        self.badges(subject, band);
        face.fields.iter().for_each(|field| self.field(field, subject));
        if let Some(change) = light.change {
            let (scale, color) = (self.zoom.max(0.8), palette.change(change));
            icons::disc(pixels.min, 7.0 * scale, color, self.output);
            Glyph::of(change).draw(pixels.min, scale, Stroke { width: 1.6, color: palette.background }, self.output);
        }
    }

    /// The chevron of a group, the title and the caption, from the middle of their left edge.
    pub(super) fn heading(&mut self, face: &Face, mut at: Point, chevron: Glyph, [ink, faint]: [Color; 2]) {
        if face.is_group() {
            self.glyph(chevron, at + Point::new(4.0, 0.0), 1.4, faint);
            at.x += ICON_WIDTH;
        }
        self.text(at, &face.title, TITLE_FONT, ink, true);
        at.x += face.title.width(TITLE_FONT) + 7.0;
        self.text(at + Point::new(0.0, 0.6), &face.caption, FIELD_FONT, faint, false);
    }

    pub(super) fn glyph(&mut self, glyph: Glyph, centre: Point, width: f64, color: Color) {
        glyph.draw(self.picture.camera.to_pixel(centre), self.zoom, Stroke { width, color }, self.output);
    }

    /// From further out, the title grows to fill the box, so that it can be read for longer.
    fn title_only(&mut self, Subject { face, light, rect }: Subject, rim: Option<Stroke>) {
        let palette = self.picture.palette;
        let pixels = self.pixels(rect);
        let is_op = matches!(face.kind, Kind::Op(_));
        let band = if is_op { block_color(face, light, palette) } else { band_color(face, light, palette) };
        let band = self.shaded(band, light);
        self.rounded(pixels, self.radius(face), Some(band), rim.filter(|_| !is_op));
        if let Some(size) = title_size(face, pixels) {
            let at = pixels.center() - Point::new(face.title.width(size) / 2.0, 0.0);
            let color = if light.dimmed { palette.faint_text } else { band.ink() };
            self.put(Shape::Text { at, text: &face.title, size, color, bold: false });
        }
    }

    /// A quiet broadcast is only an outline, a plain one is filled, and a strong one has a rim as well.
    fn badges(&mut self, Subject { face, light, rect }: Subject, band: Color) {
        // Bands are dark in both themes, so badges on them take the colours made for a dark ground.
        let vivid = Palette::new(true);
        let Badges { broadcasts, strength, reductions, .. } = face.badges;
        let both =
            [(reductions, Glyph::Reduce, vivid.reduce, None), (broadcasts, Glyph::Stretch, vivid.broadcast, strength)];
        let mut right = rect.max.x - 4.0;
        for (count, glyph, color, strength) in both.into_iter().filter(|badge| badge.0 > 0) {
            let size = Size::new(Badges::width(count), BADGE_SIZE.height);
            let place = Rect::around(Point::new(right - size.width / 2.0, rect.min.y + BAND_HEIGHT / 2.0), size);
            right -= size.width + 3.0;
            let (fill, ink) = match strength {
                Some(Strength::Quiet) => (band.mix(color, 0.2), band.ink().mix(color, 0.45)),
                _ => (color, Color([16, 20, 26])),
            };
            let (fill, ink) = (self.shaded(fill, light), self.shaded(ink, light));
            let rim = (strength == Some(Strength::Strong)).then(|| self.stroke(1.5, self.shaded(band.ink(), light)));
            let grown = place.expanded(if rim.is_some() { 1.5 } else { 0.0 });
            self.rounded(self.pixels(grown), 4.0 * self.zoom, Some(fill), rim);
            let centre = Point::new(place.min.x + BADGE_SIZE.width / 2.0, place.center().y);
            self.glyph(glyph, centre, if rim.is_some() { 1.7 } else { 1.2 }, ink);
            if count > 1 {
                self.text(centre + Point::new(8.0, 0.0), &Text::new(count.to_string()), FIELD_FONT, ink, false);
            }
        }
    }

    fn field(&mut self, field: &Field, Subject { light, rect, .. }: Subject) {
        let Picture { palette, lights, .. } = self.picture;
        let place = field.rect(rect);
        let (mut name, mut value) = match field.tone {
            Tone::Plain => (palette.faint_text, palette.text),
            Tone::Broadcast => (palette.broadcast, palette.broadcast),
            Tone::Reduce => (palette.reduce, palette.reduce),
            Tone::Finding(severity) => (palette.severity(severity), palette.severity(severity)),
        };
        if let Action::Select(tensor) | Action::Arithmetic { tensor, .. } = field.action
            && lights.marks.selected == Some(Item::Tensor(tensor))
        {
            (name, value) = (palette.accent, palette.accent);
        }
        let (at, bold) = (Point::new(place.min.x, place.center().y), field.tone != Tone::Plain);
        self.text(at, &field.name, FIELD_FONT, self.shaded(name, light), bold);
        self.text(at + Point::new(field.indent(), 0.0), &field.value, FIELD_FONT, self.shaded(value, light), bold);
        let glyph = match field.action {
            Action::Arithmetic { is_drawn: true, .. } => Glyph::Minus,
            Action::Arithmetic { .. } => Glyph::Plus,
            Action::Enter(_) => Glyph::Right,
            Action::None | Action::Select(_) => return,
        };
        let icon = field.icon(rect).expanded(-1.0);
        let fill = self.shaded(palette.accent.mix(palette.body, 0.85), light);
        self.rounded(self.pixels(icon), 3.0 * self.zoom, Some(fill), None);
        self.glyph(glyph, icon.center(), 1.2, self.shaded(palette.accent, light));
    }
}
