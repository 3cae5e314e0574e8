//! A model's weights and fused kernels on a device.

use std::collections::hash_map::{Entry, HashMap};

use super::{Buffer, Gpu, Kernel, kernels};
use crate::Model;
use crate::backend::Fault;
use crate::backend::fused::{Offsets, Packed};
use crate::model::Layer;

pub struct Network {
    pub gpu: Gpu,
    pub steps: Vec<(Layer, Offsets)>,
    /// By their width.
    pub blocks: HashMap<usize, Kernel>,
    pub finish: Kernel,
    pub stages: Kernel,
    pub ceiling: Kernel,
    pub weights: Buffer,
    pub numbers: Buffer,
}

impl Network {
    pub fn new(gpu: Gpu, model: &Model) -> Result<Self, Fault> {
        let (layers, mut blocks) = (model.shape().layers(), HashMap::new());
        for width in layers.iter().map(|layer| layer.kind.width) {
            if let Entry::Vacant(entry) = blocks.entry(width) {
                entry.insert(gpu.compile(&kernels::block(width), &["block"])?.remove(0));
            }
        }
        let mut others = gpu.compile(kernels::FINISH, &["finish", "ceiling"])?;
        let packed = Packed::new(model, &kernels::order());
        let upload = |bytes: &[u8]| {
            // SAFETY: the buffer is new.
            gpu.buffer(bytes.len()).inspect(|buffer| unsafe { buffer.bytes() }.copy_from_slice(bytes))
        };
        Ok(Self {
            steps: layers.into_iter().zip(packed.offsets).collect(),
            blocks,
            finish: others.remove(0),
            ceiling: others.remove(0),
            stages: gpu.compile(&kernels::stages(), &["stage"])?.remove(0),
            weights: upload(bytemuck::cast_slice(&packed.fragments))?,
            numbers: upload(bytemuck::cast_slice(&packed.runs))?,
            gpu,
        })
    }
}
