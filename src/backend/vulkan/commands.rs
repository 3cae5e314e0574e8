//! Records shaders' work over one set of buffers, and times it.

use std::sync::Arc;
use std::time::Duration;

use ash::vk;

use super::buffer::Buffer;
use super::gpu::{Gpu, Owned};
use super::pipelines::{BINDINGS, Compiler};
use super::submissions::Submissions;
use crate::backend::{Fault, Progress};

/// A point in a sequence of commands: how many submissions and stamps came before it.
#[derive(Clone, Copy)]
pub struct Mark {
    submissions: usize,
    stamps: u32,
}

pub struct Commands {
    /// First, so that they end before the rest goes.
    pub queue: Submissions,
    gpu: Arc<Gpu>,
    layout: vk::PipelineLayout,
    set: vk::DescriptorSet,
    /// These two start again whenever nothing is in flight.
    stamps_written: u32,
    stamps_read: u32,
    stamps_allowed: u32,
    stamps: Owned<vk::QueryPool>,
    _descriptors: Owned<vk::DescriptorPool>,
}

impl Commands {
    pub fn new(
        gpu: &Arc<Gpu>,
        compiler: &Compiler,
        buffers: [&Buffer; BINDINGS],
        stamps: usize,
    ) -> Result<Self, Fault> {
        let ty = vk::DescriptorType::STORAGE_BUFFER;
        let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: BINDINGS as u32 }];
        let buffers = buffers
            .map(|buffer| [vk::DescriptorBufferInfo::default().buffer(buffer.raw).range(vk::WHOLE_SIZE)]);
        let layouts = [compiler.set_layout.raw];
        // SAFETY: each description outlives its call, and every object belongs to this device.
        unsafe {
            let info = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            let descriptors = gpu.own(gpu.raw.create_descriptor_pool(&info, None)?);
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(descriptors.raw)
                .set_layouts(&layouts);
            let set = gpu.raw.allocate_descriptor_sets(&info)?[0];
            let write = vk::WriteDescriptorSet::default().dst_set(set).descriptor_type(ty);
            let writes: Vec<_> =
                (0..).zip(&buffers).map(|(at, info)| write.dst_binding(at).buffer_info(info)).collect();
            gpu.raw.update_descriptor_sets(&writes, &[]);
            let queries = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::TIMESTAMP)
                .query_count(stamps as u32);
            Ok(Self {
                gpu: Arc::clone(gpu),
                layout: compiler.layout.raw,
                set,
                queue: Submissions::new(gpu, gpu.compute)?,
                stamps_written: 0,
                stamps_read: 0,
                stamps_allowed: if gpu.timestamp_bits == 0 { 0 } else { stamps as u32 },
                stamps: gpu.own(gpu.raw.create_query_pool(&queries, None)?),
                _descriptors: descriptors,
            })
        }
    }

    /// Overwrites the start of `buffer` with a few words.
    pub fn update(&mut self, buffer: &Buffer, bytes: &[u8]) -> Result<(), Fault> {
        assert!(bytes.len() <= buffer.bytes, "an update must fit its buffer");
        let commands = self.queue.current()?;
        // SAFETY: the buffer is recording, and the range was just checked.
        unsafe { self.gpu.raw.cmd_update_buffer(commands, buffer.raw, 0, bytes) };
        Ok(())
    }

    pub fn dispatch(
        &mut self,
        pipeline: &Owned<vk::Pipeline>,
        arguments: &[u8],
        groups: [u32; 2],
    ) -> Result<(), Fault> {
        let commands = self.queue.current()?;
        let (device, point) = (&self.gpu.raw, vk::PipelineBindPoint::COMPUTE);
        // SAFETY: the buffer is recording; the plan keeps a shader's accesses within the bound buffers.
        unsafe {
            device.cmd_bind_pipeline(commands, point, pipeline.raw);
            device.cmd_bind_descriptor_sets(commands, point, self.layout, 0, &[self.set], &[]);
            device.cmd_push_constants(commands, self.layout, vk::ShaderStageFlags::COMPUTE, 0, arguments);
            device.cmd_dispatch(commands, groups[0], groups[1], 1);
        }
        Ok(())
    }

    /// Notes the time at which everything recorded so far is done.
    pub fn stamp(&mut self) -> Result<(), Fault> {
        if self.stamps_written < self.stamps_allowed {
            let commands = self.queue.current()?;
            let (device, stage) = (&self.gpu.raw, vk::PipelineStageFlags::BOTTOM_OF_PIPE);
            // SAFETY: the buffer is recording, and the query is within the pool and reset.
            unsafe {
                if self.stamps_written == 0 {
                    device.cmd_reset_query_pool(commands, self.stamps.raw, 0, self.stamps_allowed);
                }
                device.cmd_write_timestamp(commands, stage, self.stamps.raw, self.stamps_written);
            }
            self.stamps_written += 1;
        }
        Ok(())
    }

    /// Sends off what has been recorded, which amounts to `macs` multiply-adds.
    pub fn submit(&mut self, macs: u64) -> Result<Mark, Fault> {
        Ok(Mark { submissions: self.queue.submit(macs)?, stamps: self.stamps_written })
    }

    /// Waits up to the mark. Gives the time from each stamp to the next, for those since the last wait.
    pub fn wait(&mut self, mark: Mark, progress: &mut Progress) -> Result<Vec<Duration>, Fault> {
        self.queue.wait(mark.submissions, progress)?;
        let first = std::mem::replace(&mut self.stamps_read, mark.stamps);
        let mut ticks = vec![0u64; (mark.stamps - first) as usize];
        if !ticks.is_empty() {
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            // SAFETY: these queries were written by the submissions just waited for.
            unsafe { self.gpu.raw.get_query_pool_results(self.stamps.raw, first, &mut ticks, flags) }?;
        }
        if self.queue.is_idle() {
            (self.stamps_written, self.stamps_read) = (0, 0);
        }
        let mask = u64::MAX >> (64 - self.gpu.timestamp_bits.clamp(1, 64));
        let seconds_a_tick = f64::from(self.gpu.limits().timestamp_period) * 1e-9;
        let seconds = |pair: &[u64]| (pair[1].wrapping_sub(pair[0]) & mask) as f64 * seconds_a_tick;
        Ok(ticks.windows(2).map(|pair| Duration::from_secs_f64(seconds(pair))).collect())
    }
}
