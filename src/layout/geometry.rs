//! Points, sizes and rectangles in f64, which stays exact across a picture millions of pixels long.

use std::ops::{Add, Mul, Sub};

use super::Direction;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

impl Point {
    pub const fn new(x: f64, y: f64) -> Self {
        Self { x, y }
    }

    /// Converts between the picture's axes and (across, along) the flow, either way.
    pub fn oriented(self, direction: Direction) -> Self {
        match direction {
            Direction::TopDown => self,
            Direction::LeftToRight => Self::new(self.y, self.x),
        }
    }

    pub fn length(self) -> f64 {
        self.x.hypot(self.y)
    }
}

impl Add for Point {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

impl Sub for Point {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y)
    }
}

impl Mul<f64> for Point {
    type Output = Self;
    fn mul(self, factor: f64) -> Self {
        Self::new(self.x * factor, self.y * factor)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Size {
    pub width: f64,
    pub height: f64,
}

impl Size {
    pub const fn new(width: f64, height: f64) -> Self {
        Self { width, height }
    }

    pub fn fits_in(self, other: Self) -> bool {
        self.width <= other.width && self.height <= other.height
    }

    pub(super) fn oriented(self, direction: Direction) -> Self {
        let corner = Point::new(self.width, self.height).oriented(direction);
        Self::new(corner.x, corner.y)
    }

    /// Even sizes keep every coordinate whole, so that sums are exact and segments meet exactly.
    pub(super) fn rounded_up(self) -> Self {
        let even = |length: f64| (length / 2.0).ceil() * 2.0;
        Self::new(even(self.width), even(self.height))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rect {
    pub min: Point,
    pub max: Point,
}

impl Rect {
    pub fn at(min: Point, size: Size) -> Self {
        Self { min, max: min + Point::new(size.width, size.height) }
    }

    pub fn around(center: Point, size: Size) -> Self {
        Self::at(center - Point::new(size.width, size.height) * 0.5, size)
    }

    /// The rectangle with these opposite corners.
    pub fn spanning(a: Point, b: Point) -> Self {
        Self { min: a, max: a }.union(Self { min: b, max: b })
    }

    pub fn width(self) -> f64 {
        self.max.x - self.min.x
    }

    pub fn height(self) -> f64 {
        self.max.y - self.min.y
    }

    pub fn size(self) -> Size {
        Size::new(self.width(), self.height())
    }

    pub fn center(self) -> Point {
        (self.min + self.max) * 0.5
    }

    pub fn moved(self, by: Point) -> Self {
        Self { min: self.min + by, max: self.max + by }
    }

    pub fn expanded(self, margin: f64) -> Self {
        let margin = Point::new(margin, margin);
        Self { min: self.min - margin, max: self.max + margin }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            min: Point::new(self.min.x.min(other.min.x), self.min.y.min(other.min.y)),
            max: Point::new(self.max.x.max(other.max.x), self.max.y.max(other.max.y)),
        }
    }

    /// The point of the rectangle nearest to `point`.
    pub fn clamp(self, point: Point) -> Point {
        Point::new(point.x.max(self.min.x).min(self.max.x), point.y.max(self.min.y).min(self.max.y))
    }

    /// Whether the two share a point; touching counts.
    pub fn intersects(self, other: Self) -> bool {
        self.min.x <= other.max.x && other.min.x <= self.max.x && self.min.y <= other.max.y && other.min.y <= self.max.y
    }

    pub fn contains(self, point: Point) -> bool {
        self.intersects(Self { min: point, max: point })
    }

    pub fn encloses(self, other: Self) -> bool {
        self.contains(other.min) && self.contains(other.max)
    }

    /// See [`Point::oriented`].
    pub fn oriented(self, direction: Direction) -> Self {
        Self { min: self.min.oriented(direction), max: self.max.oriented(direction) }
    }
}
