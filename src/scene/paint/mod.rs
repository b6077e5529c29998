//! Turns the visible part of a scene into plain shapes, with less detail the further out the view is.

mod boxes;
mod edges;
mod frames;
mod icons;
mod minimap;

pub use minimap::Minimap;

use super::index::SpatialIndex;
use super::marks::Beacon;
use super::{Color, Item, Lights, Palette, Scene, Text};
use crate::layout::{Point, Rect, Size};

/// Below this zoom the rows of a box are too small to read, and it shows only its title.
const ROWS_ZOOM: f64 = 0.52;
/// Below this zoom boxes and edges are bare rectangles and lines.
const TITLES_ZOOM: f64 = 0.2;
/// The most boxes that one frame draws in full, and with titles.
const MOST_FULL_BOXES: usize = 350;
const MOST_TITLED_BOXES: usize = 600;
/// Things closer together than this many pixels are merged.
const GRAIN: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stroke {
    pub width: f64,
    pub color: Color,
}

/// In pixels of the output.
#[derive(Clone, Copy, Debug)]
pub enum Shape<'a> {
    /// `radii` are those of the top and of the bottom corners. The stroke lies inside the rectangle.
    Box { rect: Rect, radii: [f64; 2], fill: Option<Color>, stroke: Option<Stroke> },
    /// A rectangle that need not be smoothed; there may be many thousands.
    Block(Rect, Color),
    /// A line that need not be smoothed, likewise.
    Hair([Point; 2], Stroke),
    /// Part of an icon.
    Line(&'a [Point], Stroke),
    /// A level or upright part of an edge.
    Straight([Point; 2], Stroke),
    /// Part of an edge: a cubic Bézier.
    Curve([Point; 4], Stroke),
    /// Convex, with its corners in clockwise order.
    Polygon(&'a [Point], Color),
    /// `at` is the middle of the left edge.
    Text { at: Point, text: &'a Text, size: f64, color: Color, bold: bool },
}

/// Maps the scene to pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    /// The point of the scene that is at pixel (0, 0).
    pub origin: Point,
    pub zoom: f64,
}

impl Camera {
    /// The camera that has a point of the scene at a pixel.
    pub fn pinning(point: Point, pixel: Point, zoom: f64) -> Self {
        Self { origin: point - pixel * (1.0 / zoom), zoom }
    }

    pub fn to_pixel(self, point: Point) -> Point {
        (point - self.origin) * self.zoom
    }

    pub fn to_scene(self, pixel: Point) -> Point {
        self.origin + pixel * (1.0 / self.zoom)
    }

    pub fn to_pixels(self, rect: Rect) -> Rect {
        Rect { min: self.to_pixel(rect.min), max: self.to_pixel(rect.max) }
    }

    /// The part of the scene that an output of this size shows.
    pub fn area(self, size: Size) -> Rect {
        Rect::spanning(self.origin, self.to_scene(Point::new(size.width, size.height)))
    }

    /// Whether the rows of boxes are large enough to be drawn.
    pub fn shows_rows(self) -> bool {
        self.zoom >= ROWS_ZOOM
    }
}

/// One picture to paint.
#[derive(Clone, Copy)]
pub struct Picture<'a> {
    pub scene: &'a Scene,
    pub lights: &'a Lights,
    pub palette: &'a Palette,
    pub camera: Camera,
    pub size: Size,
    pub hovered: Option<Item>,
    /// Drop detail where it would cost more than a frame's time. A file is written once, and need not.
    pub is_live: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Detail {
    Blocks,
    Titles,
    Full,
}

impl Picture<'_> {
    /// Hands over the shapes from back to front. The background is the caller's to fill.
    pub fn paint(self, output: &mut dyn FnMut(Shape)) {
        let area = self.camera.area(self.size).expanded(24.0 / self.camera.zoom);
        let mut detail = match self.camera.zoom {
            ROWS_ZOOM.. => Detail::Full,
            TITLES_ZOOM.. => Detail::Titles,
            _ => Detail::Blocks,
        };
        let nodes = if detail > Detail::Blocks { self.scene.geometry.nodes.within(area) } else { Vec::new() };
        if self.is_live && nodes.len() > MOST_FULL_BOXES {
            detail = if nodes.len() > MOST_TITLED_BOXES { Detail::Blocks } else { Detail::Titles };
        }
        let mut painter = Painter { picture: self, zoom: self.camera.zoom, area, detail, output };
        let frames = painter.frames();
        if detail > Detail::Blocks {
            nodes.iter().for_each(|&node| painter.halo(node));
        }
        painter.edges();
        if detail == Detail::Blocks {
            painter.blocks();
        } else {
            nodes.iter().for_each(|&node| painter.node(node));
        }
        painter.group_names(&frames);
        painter.beacons();
    }
}

struct Painter<'a> {
    picture: Picture<'a>,
    zoom: f64,
    /// The visible part of the scene, with a margin for halos.
    area: Rect,
    detail: Detail,
    output: &'a mut dyn FnMut(Shape),
}

impl Painter<'_> {
    fn put(&mut self, shape: Shape) {
        (self.output)(shape);
    }

    fn pixels(&self, rect: Rect) -> Rect {
        self.picture.camera.to_pixels(rect)
    }

    /// A line that thins with the zoom, but stays visible.
    fn stroke(&self, width: f64, color: Color) -> Stroke {
        Stroke { width: width * self.zoom.clamp(0.8, 3.0), color }
    }

    fn rounded(&mut self, rect: Rect, radius: f64, fill: Option<Color>, stroke: Option<Stroke>) {
        self.put(Shape::Box { rect, radii: [radius; 2], fill, stroke });
    }

    /// Text at a point and a size of the scene.
    fn text(&mut self, at: Point, text: &Text, size: f64, color: Color, bold: bool) {
        if !text.is_empty() {
            self.put(Shape::Text { at: self.picture.camera.to_pixel(at), text, size: size * self.zoom, color, bold });
        }
    }

    /// A colour pushed into the background.
    fn faded(&self, color: Color) -> Color {
        color.mix(self.picture.palette.background, 0.74)
    }

    fn visit(&self, index: &SpatialIndex, grain: f64) -> Vec<super::index::Found> {
        let mut all = Vec::new();
        index.visit(self.area, Size::new(grain / self.zoom, grain / self.zoom), &mut |found| all.push(found));
        all
    }

    fn beacons(&mut self) {
        let Picture { lights, palette, .. } = self.picture;
        for (beacon, index) in &lights.beacons {
            let is_finding = matches!(beacon, Beacon::Finding(_));
            if self.detail > Detail::Blocks && !is_finding {
                continue;
            }
            let mut last = Point::new(f64::MAX, f64::MAX);
            for found in self.visit(index, if self.detail == Detail::Blocks { 8.0 } else { 0.0 }) {
                let rect = self.pixels(if found.is_merged { found.rect } else { self.picture.scene.body_of(found.id) });
                let at = if self.detail == Detail::Blocks {
                    rect.center()
                } else {
                    Point::new(rect.max.x + 1.0, rect.min.y - 1.0)
                };
                if (at - last).length() > if is_finding { 7.0 } else { 4.0 } {
                    icons::beacon(*beacon, at, 8.0 * self.zoom.max(1.0), palette, self.output);
                    last = at;
                }
            }
        }
    }
}

/// A rectangle grown about its centre to at least a size.
fn at_least(rect: Rect, width: f64, height: f64) -> Rect {
    Rect::around(rect.center(), Size::new(rect.width().max(width), rect.height().max(height)))
}
