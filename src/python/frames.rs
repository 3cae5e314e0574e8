//! NumPy's frames as pictures. They are taken as the pages of a TIFF are, so the pixels are the command's.

use numpy::{PyReadonlyArray3, PyUntypedArrayMethods};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;

use crate::Format;
use crate::picture::{Buffer, Depth, Layout, Picture, PictureError, Raster, View};

/// A frame's bytes as rows, columns and the bytes of a pixel; and the name of its samples' type.
#[derive(FromPyObject)]
pub struct Frame<'py>(PyReadonlyArray3<'py, u8>, String);

impl Frame<'_> {
    pub fn view(&self) -> PyResult<View<'_>> {
        let depth = match self.1.as_str() {
            "uint8" => Depth::U8,
            "uint16" => Depth::U16,
            "uint32" => Depth::U32,
            "int8" => Depth::I8,
            "int16" => Depth::I16,
            "int32" => Depth::I32,
            "int64" => Depth::I64,
            "float16" => Depth::F16,
            "float32" => Depth::F32,
            "float64" => Depth::F64,
            other => return Err(PyTypeError::new_err(format!("d4r takes no samples of type {other}"))),
        };
        let [height, width, pixel_bytes] = [0, 1, 2].map(|axis| self.0.shape()[axis]);
        let layout = Layout::with_channels([width as u32, height as u32], pixel_bytes / depth.bytes(), depth);
        Ok(Raster::packed(layout, self.0.as_slice()?))
    }
}

pub fn picture(frame: View, is_in_stack: bool) -> Result<Picture, PictureError> {
    let pixels = Raster::packed(frame.layout, Buffer::copy_of(frame.bytes)?);
    let mut picture = Picture::new(Format::Tiff, pixels, Default::default());
    picture.linear = frame.layout.depth.is_float();
    if is_in_stack {
        picture.take_for_measurement();
    }
    Ok(picture)
}
