//! Saves a scene as SVG or PNG, painted by the code that paints the canvas. Needs no display.

mod svg;

use std::path::{Path, PathBuf};

use resvg::{tiny_skia, usvg};

use crate::layout::{Point, Size};
use crate::scene::paint::{Camera, Picture};
use crate::scene::{FONT, Lights, Marks, Palette, Scene};

const MARGIN: f64 = 28.0;
/// Viewers refuse images much larger than this.
const LONGEST_PNG_SIDE: f64 = 32_000.0;
/// Some refuse half that, which is not worth it for sharpness alone.
const LONGEST_DENSE_SIDE: f64 = 8_000.0;
const MOST_PNG_PIXELS: f64 = 60e6;
/// Below this scale not even the ops' types could be read.
const SMALLEST_PNG_SCALE: f64 = 0.35;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot tell what to write to {}: its name must end in .svg or .png", .0.display())]
    UnknownKind(PathBuf),
    #[error("the picture is {:.0} by {:.0} pixels, too large for a PNG; save it as SVG, or fold or focus it", .0.width, .0.height)]
    TooLarge(Size),
    #[error("cannot draw the picture: {0}")]
    Draw(String),
    #[error(transparent)]
    Write(#[from] std::io::Error),
}

/// Writes SVG or PNG, as the path's extension says.
pub fn save(scene: &Scene, marks: &Marks, dark: bool, path: &Path) -> Result<(), Error> {
    let bytes = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
        Some(extension) if extension == "svg" => svg(scene, marks, dark).into_bytes(),
        Some(extension) if extension == "png" => png(scene, marks, dark)?,
        _ => return Err(Error::UnknownKind(path.to_owned())),
    };
    Ok(crate::save::beside_model(scene.model(), path, &bytes)?)
}

pub fn svg(scene: &Scene, marks: &Marks, dark: bool) -> String {
    svg_at(scene, marks, dark, 1.0)
}

fn svg_at(scene: &Scene, marks: &Marks, dark: bool, zoom: f64) -> String {
    let bounds = scene.bounds().expanded(MARGIN / zoom);
    svg::write(Picture {
        scene,
        lights: &Lights::new(scene, marks),
        palette: Palette::new(dark),
        camera: Camera::pinning(bounds.min, Point::default(), zoom),
        size: Size::new((bounds.width() * zoom).ceil(), (bounds.height() * zoom).ceil()),
        hovered: None,
        is_live: false,
    })
}

/// At twice the canvas's resolution where that fits, and otherwise as large as viewers allow.
pub fn png(scene: &Scene, marks: &Marks, dark: bool) -> Result<Vec<u8>, Error> {
    let size = scene.bounds().expanded(MARGIN).size();
    let scale =
        f64::min(LONGEST_PNG_SIDE / size.width.max(size.height), (MOST_PNG_PIXELS / (size.width * size.height)).sqrt());
    if scale < SMALLEST_PNG_SCALE {
        return Err(Error::TooLarge(size));
    }
    let svg = svg_at(scene, marks, dark, scale.min(1.0));
    let density = if scale >= 2.0 && size.width.max(size.height) <= LONGEST_DENSE_SIDE { 2 } else { 1 };

    let fonts = usvg::FontdbResolver::new(|| {
        let mut fonts = usvg::fontdb::Database::new();
        fonts.load_font_data(FONT.to_vec());
        fonts.load_system_fonts();
        fonts
    });
    let resolvers = usvg::Resolvers { font: &fonts, ..usvg::Resolvers::default() };
    let tree = usvg::Tree::from_str(&svg, &usvg::Options::default(), &resolvers)
        .map_err(|error| Error::Draw(error.to_string()))?;
    let pixels = tree.size().to_int_size();
    let mut image =
        tiny_skia::Pixmap::new(pixels.width() * density, pixels.height() * density).ok_or(Error::TooLarge(size))?;
    resvg::render(&tree, tiny_skia::Transform::from_scale(density as f32, density as f32), &mut image.as_mut());
    image.encode_png().map_err(|error| Error::Draw(error.to_string()))
}
