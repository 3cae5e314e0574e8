//! A frame as its planes, for a job that takes and gives them as they are.

use std::ops::Deref;

use rayon::prelude::*;

use super::{Frame, Header, colour};
use crate::backend::stages::{Coding, Samples};
use crate::picture::{Buffer, Crop, Depth, Layout, PictureError, Raster, View};

impl Header {
    fn coding(&self) -> Coding {
        let [(gain, luma), (_, chroma)] = [0, 1].map(|plane| self.scale(plane));
        Coding::YCbCr {
            bits: self.bits,
            halvings: self.halvings.unwrap_or_default(),
            gain,
            shifts: [luma, chroma],
        }
    }
}

impl<B: Deref<Target = [u8]>> Frame<B> {
    pub fn size(&self) -> [usize; 2] {
        self.header.size
    }

    /// Whether the frame is one picture in colour, of which `area` parts no pixels that share their chroma.
    pub fn is_whole_chroma(&self, Crop { origin, size }: Crop) -> bool {
        let Header { halvings: Some(halvings), interlaced: false, size: whole, .. } = self.header else {
            return false;
        };
        let is_edge = |axis: usize, at: usize| at.is_multiple_of(1 << halvings[axis]) || at == whole[axis];
        (0..2).all(|axis| is_edge(axis, origin[axis]) && is_edge(axis, origin[axis] + size[axis]))
    }

    /// Whether every pixel is grey.
    pub fn is_neutral(&self) -> bool {
        let (chroma, middle) = (&self.planes[self.header.plane_bytes(0)..], 1u16 << (self.header.bits - 1));
        let size = self.header.bits.div_ceil(8) as usize;
        chroma.chunks_exact(size).all(|code| code == &middle.to_le_bytes()[..size])
    }

    pub fn samples(&self) -> Samples<&[u8]> {
        let (header, (luma, chroma)) = (&self.header, self.planes.split_at(self.header.plane_bytes(0)));
        let planes = [luma].into_iter().chain(chroma.chunks(header.plane_bytes(1)));
        let planes = planes.zip((0..).map(|plane| header.plane_shape(plane)[0])).collect();
        Samples { coding: header.coding(), size: header.size, planes }
    }

    /// A frame of the same kind.
    pub fn blank(&self, size: [usize; 2]) -> Result<Frame<Vec<u8>>, PictureError> {
        let header = Header { size, ..self.header.clone() };
        let bytes = header.frame_bytes();
        let planes = bytemuck::try_zeroed_vec(bytes).map_err(|()| PictureError::OutOfMemory { bytes })?;
        Ok(Frame { header, planes })
    }
}

impl Frame {
    /// In 16 bits, clipped. It is made once, for all the frames that this one is a neighbour of.
    pub fn rgb(&self) -> Result<View<'_>, PictureError> {
        let convert = || {
            let layout = Layout::with_channels(self.size().map(|side| side as u32), 3, Depth::U16);
            let mut rgb = Raster::packed(layout, Buffer::to_overwrite(layout.bytes())?);
            rgb.rows_mut().for_each(|(y, row)| Depth::U16.store(&self.colours(y), row));
            Ok(rgb)
        };
        self.planes.rgb.get_or_init(convert).as_ref().map(Raster::view).map_err(Clone::clone)
    }
}

impl Frame<Vec<u8>> {
    pub fn samples_mut(&mut self) -> Samples<&mut [u8]> {
        let (header, (luma, chroma)) = (&self.header, self.planes.split_at_mut(self.header.plane_bytes(0)));
        let planes = [luma].into_iter().chain(chroma.chunks_mut(header.plane_bytes(1)));
        let planes = planes.zip((0..).map(|plane| header.plane_shape(plane)[0])).collect();
        Samples { coding: header.coding(), size: header.size, planes }
    }

    /// `area` must suit [`Self::is_whole_chroma`]. `colours` gives each of its rows as RGB.
    pub fn set_colours(
        &mut self,
        Crop { origin: [x, y], size }: Crop,
        colours: impl Fn(usize) -> Vec<f32> + Sync,
    ) {
        let part = Header { size, ..self.header.clone() };
        let corner = Header { size: [x, y], ..self.header.clone() };
        let planes = colour::planes(&part, colours, [0.0; 2]).into_iter().zip(self.samples_mut().planes);
        for (plane, (from, (to, stride))) in planes.enumerate() {
            let ([left, top], [bytes, _]) = (corner.plane_shape(plane), part.plane_shape(plane));
            let rows = from.chunks(bytes).zip(to.chunks_mut(stride).skip(top));
            rows.for_each(|(from, to)| to[left..][..bytes].copy_from_slice(from));
        }
    }

    /// As the frame with this number in a stream.
    pub fn encode(self, number: usize) -> Vec<Vec<u8>> {
        vec![self.header.lines(number), self.planes]
    }
}
