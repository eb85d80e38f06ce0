//! An RGB image with rectangle and text drawing.

use std::ops::Range;

use ab_glyph::{Font, FontRef, ScaleFont, point};
use anyhow::Result;

pub type Colour = [u8; 3];

/// Text anchors: the fraction of the text's width that is left of its position.
pub const LEFT: f32 = 0.0;
pub const CENTRE: f32 = 0.5;
pub const RIGHT: f32 = 1.0;

/// Half the font's cap height, as a fraction of the font size.
const HALF_CAP_HEIGHT: f32 = 0.3;

pub struct Canvas {
    width: usize,
    pixels: Vec<Colour>,
    font: FontRef<'static>,
}

impl Canvas {
    pub fn new(width: usize, height: usize, background: Colour) -> Result<Self> {
        let font =
            FontRef::try_from_slice(include_bytes!("../../../../assets/fonts/Inter-Medium.otf"))?;
        Ok(Self {
            width,
            pixels: vec![background; width * height],
            font,
        })
    }

    pub fn fill_rectangle(&mut self, columns: Range<usize>, rows: Range<usize>, colour: Colour) {
        for row in rows {
            self.pixels[row * self.width..][columns.clone()].fill(colour);
        }
    }

    /// Draws one line of text, vertically centred on `row`.
    pub fn draw_text(
        &mut self,
        text: &str,
        (x, row): (usize, usize),
        anchor: f32,
        size: f32,
        colour: Colour,
    ) {
        let font = self.font.as_scaled(size);
        let get_advance = |character| font.h_advance(font.glyph_id(character));
        let mut pen_x = x as f32 - anchor * text.chars().map(get_advance).sum::<f32>();
        for character in text.chars() {
            let mut glyph = font.scaled_glyph(character);
            glyph.position = point(pen_x, (row as f32 + HALF_CAP_HEIGHT * size).round());
            pen_x += get_advance(character);
            let Some(outline) = font.outline_glyph(glyph) else {
                continue;
            };
            let origin = outline.px_bounds().min;
            outline.draw(|x_offset, y_offset, coverage| {
                let (x, row) = (
                    origin.x as usize + x_offset as usize,
                    origin.y as usize + y_offset as usize,
                );
                for (component, source) in self.pixels[row * self.width + x].iter_mut().zip(colour)
                {
                    *component = (f32::from(*component) * (1.0 - coverage)
                        + f32::from(source) * coverage) as u8;
                }
            });
        }
    }

    pub fn encode_png(&self) -> Result<Vec<u8>> {
        let mut png = Vec::new();
        let height = self.pixels.len() / self.width;
        let mut encoder = png::Encoder::new(&mut png, self.width as u32, height as u32);
        encoder.set_color(png::ColorType::Rgb);
        encoder
            .write_header()?
            .write_image_data(self.pixels.as_flattened())?;
        Ok(png)
    }
}
