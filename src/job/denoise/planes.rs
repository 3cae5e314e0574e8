//! Denoises a video's frame from its planes of Y'CbCr into others, so that on a GPU the host never makes RGB.

use super::{Denoise, advice};
use crate::Error;
use crate::backend::stages::{Curve, Samples, Spread, Stages};
use crate::backend::{Rect, SampleFormat};
use crate::engine::{Runner, Sink, Source};
use crate::job::guides::{self, Guides};
use crate::job::{Blend, Summary, rect_of, tile_rows};
use crate::measure::Measure;
use crate::model::{GUIDES, Purpose, Task};
use crate::picture::{Crop, Depth, Layout, PictureError, Raster, VideoFrame};

/// The change is measured on about this many rows.
const MEASURED_ROWS: usize = 8;

impl Denoise {
    /// `area` must suit [`VideoFrame::is_whole_chroma`], and the measure's curve must be the identity.
    pub fn fill_planes(
        &self,
        (frame, neighbours): (&VideoFrame, &[&VideoFrame]),
        area: Crop,
        measure: &Measure,
        blend: Blend,
        run: &mut Runner,
    ) -> Result<(VideoFrame<Vec<u8>>, Summary), Error> {
        let (hint, mix) = (measure.hint(self.sigma), blend.mix(frame.is_neutral()));
        let mut sink = PlanesSink { noisy: frame, area, clean: frame.blank(area.size)? };
        run(&PlanesSource { frame, neighbours, hint, mix, guides: Guides::default() }, &mut sink)?;
        let summary = Summary::new(Task::Denoise, area.size, measure.clone(), sink.change());
        let summary = Summary { neighbours: !neighbours.is_empty(), ..summary };
        Ok((sink.clean, if blend == Blend::FULL { advice::add(summary, self.sigma) } else { summary }))
    }
}

struct PlanesSource<'a> {
    frame: &'a VideoFrame,
    neighbours: &'a [&'a VideoFrame],
    hint: f32,
    mix: [[f32; 3]; 3],
    guides: Guides,
}

impl PlanesSource<'_> {
    fn align(&self) -> Result<Vec<Raster>, PictureError> {
        let neighbours = self.neighbours.iter().map(|frame| frame.rgb()).collect::<Result<Vec<_>, _>>()?;
        guides::aligned(self.frame.rgb()?, &neighbours)
    }
}

impl Source for PlanesSource<'_> {
    fn purpose(&self) -> Purpose {
        if self.neighbours.is_empty() { Task::Denoise.into() } else { Purpose::Neighbours }
    }

    fn size(&self) -> [usize; 2] {
        self.frame.size()
    }

    fn format(&self) -> SampleFormat {
        SampleFormat::U16
    }

    fn hint(&self) -> f32 {
        self.hint
    }

    fn mix(&self) -> [[f32; 3]; 3] {
        self.mix
    }

    fn read(&self, Rect { x, y, width, height }: Rect, rgb: &mut [u8]) {
        let layout = Layout::with_channels([width as u32, height as u32], 3, Depth::U16);
        let tile = Raster { layout, stride: self.format().row_bytes(width), bytes: rgb };
        tile_rows::for_each(tile, |row, rgb| Depth::U16.store(&self.frame.colours(y + row)[3 * x..], rgb));
    }

    fn guides(&self) -> Result<Option<[&[u8]; GUIDES]>, Error> {
        self.guides.get(self.neighbours, || self.align())
    }

    fn stages(&self) -> Option<Stages<'_>> {
        let neighbours = self.neighbours.iter().map(|frame| frame.samples()).collect();
        Some(Stages::new(self.frame.samples(), Curve::Straight, Spread::AsItIs(neighbours)))
    }
}

struct PlanesSink<'a> {
    noisy: &'a VideoFrame,
    area: Crop,
    clean: VideoFrame<Vec<u8>>,
}

impl PlanesSink<'_> {
    /// Its RMS, in RGB.
    fn change(&self) -> f32 {
        let Crop { origin: [left, top], size: [width, height] } = self.area;
        let step = height.div_ceil(MEASURED_ROWS);
        let squares = |y: usize| {
            let pairs =
                self.clean.colours(y).into_iter().zip(self.noisy.colours(top + y).split_off(3 * left));
            pairs.map(|(after, before)| (after - before).powi(2)).sum::<f32>()
        };
        let rows = (step / 2..height).step_by(step);
        (rows.clone().map(squares).sum::<f32>() / (3 * width * rows.len()) as f32).sqrt()
    }
}

impl Sink for PlanesSink<'_> {
    fn area(&self) -> Rect {
        rect_of(self.area)
    }

    /// What the estimate could not hold, beyond black or white, is put back.
    fn write(&mut self, Rect { x, y, width, height }: Rect, format: SampleFormat, rgb: &[u8]) {
        let part = Crop { origin: [x - self.area.origin[0], y - self.area.origin[1]], size: [width, height] };
        self.clean.set_colours(part, |row| {
            let mut values = vec![0.0; 3 * width];
            Depth::U16
                .load(&rgb[row * format.row_bytes(width)..][..width * format.pixel_bytes()], &mut values);
            let pairs = values.iter_mut().zip(self.noisy.colours(y + row).split_off(3 * x));
            pairs.for_each(|(value, own)| *value += own - own.clamp(0.0, 1.0));
            values
        });
    }

    fn samples(&mut self) -> Option<Samples<&mut [u8]>> {
        Some(self.clean.samples_mut())
    }
}
