//! Writes painted shapes as SVG elements.

use std::fmt::{self, Display, Write};

use itertools::Itertools;

use crate::layout::{Point, Rect};
use crate::scene::Color;
use crate::scene::paint::{Picture, Shape, Stroke};

/// From the middle of a line of text down to its baseline, in ems.
const BASELINE: f64 = 0.36;

pub(super) fn write(picture: Picture) -> String {
    let (width, height) = (picture.size.width, picture.size.height);
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         font-family=\"Ubuntu, 'Segoe UI', 'Helvetica Neue', Arial, sans-serif\" font-weight=\"300\" fill=\"none\" stroke-linejoin=\"round\">\n"
    );
    let mut add = |shape: Shape| writeln!(svg, "{}", Element(shape)).expect("writing to a string cannot fail");
    add(Shape::Block(Rect::at(Point::default(), picture.size), picture.palette.background));
    picture.paint(&mut add);
    svg + "</svg>\n"
}

struct Element<'a>(Shape<'a>);

impl Display for Element<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (fill, stroke) = match self.0 {
            Shape::Box { rect, radii, fill, stroke } => {
                let inset = stroke.map_or(0.0, |stroke| stroke.width / 2.0);
                rectangle(f, rect.expanded(-inset), radii.map(|radius| (radius - inset).max(0.0)))?;
                (fill, stroke)
            }
            Shape::Block(rect, color) => {
                rectangle(f, rect, [0.0; 2])?;
                (Some(color), None)
            }
            Shape::Hair(ref ends, stroke) | Shape::Straight(ref ends, stroke) => {
                write!(f, "<path d=\"M{}\"", points(ends))?;
                (None, Some(stroke))
            }
            Shape::Line(corners, stroke) => {
                write!(f, "<path d=\"M{}\"", points(corners))?;
                (None, Some(stroke))
            }
            Shape::Curve(curve, stroke) => {
                write!(f, "<path d=\"M{}C{}\"", points(&curve[..1]), points(&curve[1..]))?;
                (None, Some(stroke))
            }
            Shape::Polygon(corners, color) => {
                write!(f, "<path d=\"M{}Z\"", points(corners))?;
                (Some(color), None)
            }
            Shape::Text { at, text, size, color, bold } => {
                let (x, y) = (short(at.x), short(at.y + size * BASELINE));
                // The stated length keeps text inside its box in a viewer that lacks the font.
                write!(
                    f,
                    "<text x=\"{x}\" y=\"{y}\" font-size=\"{}\" textLength=\"{}\"",
                    short(size),
                    short(text.width(size))
                )?;
                paint(f, Some(color), bold.then_some(Stroke { width: size * 0.03, color }))?;
                let escaped = text.as_str().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                // XML cannot hold these two in any spelling.
                let escaped = escaped.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
                return write!(f, " xml:space=\"preserve\">{escaped}</text>");
            }
        };
        paint(f, fill, stroke)?;
        f.write_str("/>")
    }
}

fn short(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

fn points(points: &[Point]) -> impl Display {
    points.iter().flat_map(|point| [short(point.x), short(point.y)]).format(" ")
}

fn rectangle(f: &mut fmt::Formatter, rect: Rect, radii: [f64; 2]) -> fmt::Result {
    let [x, y, width, height] = [rect.min.x, rect.min.y, rect.width(), rect.height()].map(short);
    let [top, bottom] = radii.map(|radius| short(radius.min(width / 2.0).min(height / 2.0)));
    if top == bottom {
        return write!(f, "<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" rx=\"{top}\"");
    }
    let [right, base] = [rect.max.x, rect.max.y].map(short);
    let corner = |radius: f64, dx: f64, dy: f64| format!("a{radius} {radius} 0 0 1 {} {}", radius * dx, radius * dy);
    write!(
        f,
        "<path d=\"M{x} {}{}H{}{}",
        short(y + top),
        corner(top, 1.0, -1.0),
        short(right - top),
        corner(top, 1.0, 1.0)
    )?;
    write!(
        f,
        "V{}{}H{}{}Z\"",
        short(base - bottom),
        corner(bottom, -1.0, 1.0),
        short(x + bottom),
        corner(bottom, -1.0, -1.0)
    )
}

fn paint(f: &mut fmt::Formatter, fill: Option<Color>, stroke: Option<Stroke>) -> fmt::Result {
    let rgb = |Color([red, green, blue])| u32::from_be_bytes([0, red, green, blue]);
    if let Some(fill) = fill {
        write!(f, " fill=\"#{:06x}\"", rgb(fill))?;
    }
    match stroke {
        Some(Stroke { width, color }) => write!(f, " stroke=\"#{:06x}\" stroke-width=\"{}\"", rgb(color), short(width)),
        None => Ok(()),
    }
}
