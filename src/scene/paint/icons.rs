//! Icons, drawn from lines so that they need no font. Each differs from the others in shape as well as colour.

use super::{Shape, Stroke};
use crate::layout::{Point, Rect, Size};
use crate::model::Severity;
use crate::scene::marks::Beacon;
use crate::scene::{Change, Color, Palette};

type Output<'a> = &'a mut dyn FnMut(Shape);

#[derive(Clone, Copy)]
pub(super) enum Glyph {
    Right,
    Down,
    Up,
    Plus,
    Minus,
    Tilde,
    /// Arrows that point apart.
    Stretch,
    /// A sum sign.
    Reduce,
    Cross,
    Bang,
    Info,
}

impl Glyph {
    pub fn of(change: Change) -> Self {
        match change {
            Change::Added => Self::Plus,
            Change::Removed => Self::Minus,
            Change::Changed => Self::Tilde,
        }
    }

    /// Lines in a square of about ten units round the origin.
    fn lines(self) -> &'static [&'static [(f64, f64)]] {
        match self {
            Self::Right => &[&[(-1.8, -3.6), (1.8, 0.0), (-1.8, 3.6)]],
            Self::Down => &[&[(-3.6, -1.8), (0.0, 1.8), (3.6, -1.8)]],
            Self::Up => &[&[(-3.6, 1.8), (0.0, -1.8), (3.6, 1.8)]],
            Self::Plus => &[&[(-3.0, 0.0), (3.0, 0.0)], &[(0.0, -3.0), (0.0, 3.0)]],
            Self::Minus => &[&[(-3.0, 0.0), (3.0, 0.0)]],
            Self::Tilde => &[&[(-3.6, 1.0), (-1.5, -1.2), (1.5, 1.2), (3.6, -1.0)]],
            Self::Stretch => &[
                &[(-5.5, 0.0), (5.5, 0.0)],
                &[(-3.0, -3.0), (-6.0, 0.0), (-3.0, 3.0)],
                &[(3.0, -3.0), (6.0, 0.0), (3.0, 3.0)],
            ],
            Self::Reduce => {
                &[&[(3.2, -3.8), (-3.0, -3.8)], &[(-3.0, -3.8), (0.8, 0.0), (-3.0, 3.8)], &[(-3.0, 3.8), (3.2, 3.8)]]
            }
            Self::Cross => &[&[(-3.0, -3.0), (3.0, 3.0)], &[(-3.0, 3.0), (3.0, -3.0)]],
            Self::Bang => &[&[(0.0, -3.4), (0.0, 1.4)], &[(0.0, 2.8), (0.0, 4.6)]],
            Self::Info => &[&[(0.0, -1.2), (0.0, 3.8)], &[(0.0, -4.2), (0.0, -2.6)]],
        }
    }

    pub fn draw(self, centre: Point, scale: f64, stroke: Stroke, output: Output) {
        for line in self.lines() {
            let mut points = [centre; 4];
            points.iter_mut().zip(*line).for_each(|(point, &(x, y))| *point = centre + Point::new(x, y) * scale);
            output(Shape::Line(&points[..line.len()], Stroke { width: stroke.width * scale, ..stroke }));
        }
    }
}

pub(super) fn disc(centre: Point, radius: f64, color: Color, output: Output) {
    let rect = Rect::around(centre, Size::new(2.0 * radius, 2.0 * radius));
    output(Shape::Box { rect, radii: [radius; 2], fill: Some(color), stroke: None });
}

pub(super) fn beacon(beacon: Beacon, centre: Point, radius: f64, palette: &Palette, output: Output) {
    let color = match beacon {
        Beacon::Finding(severity) => return finding(severity, centre, radius, palette, output),
        Beacon::Selected => {
            let rect = Rect::around(centre, Size::new(2.0 * radius, 2.0 * radius));
            let stroke = Some(Stroke { width: 2.0, color: palette.accent });
            return output(Shape::Box { rect, radii: [radius; 2], fill: None, stroke });
        }
        Beacon::Reduce => palette.reduce,
        Beacon::Broadcast => palette.broadcast,
        Beacon::Change(change) => palette.change(change),
        Beacon::Match => palette.matched,
    };
    let size = match beacon {
        Beacon::Reduce => Size::new(radius * 0.7, radius * 0.7),
        _ => Size::new(radius * 1.6, radius * 0.5),
    };
    output(Shape::Block(Rect::around(centre, size), color));
}

fn finding(severity: Severity, centre: Point, radius: f64, palette: &Palette, output: Output) {
    let radius = if severity == Severity::Note { radius * 0.8 } else { radius };
    // A rim in the background's colour keeps the icon whole over whatever lies under it.
    for (size, color) in [(radius * 1.22, palette.background), (radius, palette.severity(severity))] {
        if severity == Severity::Warning {
            let corners = [(0.0, -1.15), (1.15, 0.85), (-1.15, 0.85)].map(|(x, y)| centre + Point::new(x, y) * size);
            output(Shape::Polygon(&corners, color));
        } else {
            disc(centre, size, color, output);
        }
    }
    let glyph = match severity {
        Severity::Error => Glyph::Cross,
        Severity::Warning => Glyph::Bang,
        Severity::Note => Glyph::Info,
    };
    glyph.draw(centre, radius / 8.0, Stroke { width: 1.8, color: palette.background }, output);
}
