//! Records work, and sends it off in submissions that each have a fence.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use ash::vk;

use super::buffer::Buffer;
use super::gpu::{Gpu, Owned};
use super::pipelines::{BINDINGS, Compiler};
use crate::backend::{Fault, Progress};

/// One side of a barrier.
#[derive(Clone, Copy)]
pub struct Stage(vk::PipelineStageFlags, vk::AccessFlags);

impl Stage {
    pub const COMPUTE: Self = Self::of(
        vk::PipelineStageFlags::COMPUTE_SHADER,
        vk::AccessFlags::SHADER_READ,
        vk::AccessFlags::SHADER_WRITE,
    );
    pub const TRANSFER: Self = Self::of(
        vk::PipelineStageFlags::TRANSFER,
        vk::AccessFlags::TRANSFER_READ,
        vk::AccessFlags::TRANSFER_WRITE,
    );
    pub const HOST: Self = Self(vk::PipelineStageFlags::HOST, vk::AccessFlags::HOST_READ);

    const fn of(stage: vk::PipelineStageFlags, read: vk::AccessFlags, write: vk::AccessFlags) -> Self {
        Self(stage, vk::AccessFlags::from_raw(read.as_raw() | write.as_raw()))
    }
}

struct Submission {
    commands: vk::CommandBuffer,
    fence: Owned<vk::Fence>,
}

/// A point in a sequence of commands: how many submissions and stamps came before it.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    submissions: usize,
    stamps: u32,
}

/// A sequence of commands over one set of buffers, which must outlive its submissions.
pub struct Commands {
    gpu: Arc<Gpu>,
    layout: vk::PipelineLayout,
    set: vk::DescriptorSet,
    recording: Option<Submission>,
    /// With the multiply-adds that each does.
    in_flight: VecDeque<(Submission, u64)>,
    idle: Vec<Submission>,
    /// These two start again whenever nothing is in flight.
    recorded: Mark,
    waited: Mark,
    stamps_allowed: u32,
    stamps: Owned<vk::QueryPool>,
    pool: Owned<vk::CommandPool>,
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
            let pool = vk::CommandPoolCreateInfo::default()
                .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
                .queue_family_index(gpu.queue_family);
            let queries = vk::QueryPoolCreateInfo::default()
                .query_type(vk::QueryType::TIMESTAMP)
                .query_count(stamps as u32);
            Ok(Self {
                gpu: Arc::clone(gpu),
                layout: compiler.layout.raw,
                set,
                recording: None,
                in_flight: VecDeque::new(),
                idle: Vec::new(),
                recorded: Mark::default(),
                waited: Mark::default(),
                stamps_allowed: if gpu.timestamp_bits == 0 { 0 } else { stamps as u32 },
                stamps: gpu.own(gpu.raw.create_query_pool(&queries, None)?),
                pool: gpu.own(gpu.raw.create_command_pool(&pool, None)?),
                _descriptors: descriptors,
            })
        }
    }

    /// The command buffer being recorded, begun if there is none.
    fn current(&mut self) -> Result<vk::CommandBuffer, Fault> {
        if let Some(submission) = &self.recording {
            return Ok(submission.commands);
        }
        let device = &self.gpu.raw;
        // SAFETY: an idle submission has been waited for, and `&mut self` guards the pool.
        unsafe {
            let submission = match self.idle.pop() {
                Some(submission) => submission,
                None => {
                    let info = vk::CommandBufferAllocateInfo::default()
                        .command_pool(self.pool.raw)
                        .command_buffer_count(1);
                    Submission {
                        commands: device.allocate_command_buffers(&info)?[0],
                        fence: self.gpu.own(device.create_fence(&vk::FenceCreateInfo::default(), None)?),
                    }
                }
            };
            let commands = submission.commands;
            let info =
                vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
            device.begin_command_buffer(commands, &info)?;
            device.cmd_bind_descriptor_sets(
                commands,
                vk::PipelineBindPoint::COMPUTE,
                self.layout,
                0,
                &[self.set],
                &[],
            );
            self.recording = Some(submission);
            Ok(commands)
        }
    }

    /// Copies these bytes to the same place in another buffer.
    pub fn copy(&mut self, from: &Buffer, to: &Buffer, bytes: Range<usize>) -> Result<(), Fault> {
        assert!(bytes.end <= from.bytes.min(to.bytes), "a copy must fit both buffers");
        let (commands, start) = (self.current()?, bytes.start as u64);
        let region = vk::BufferCopy { src_offset: start, dst_offset: start, size: bytes.len() as u64 };
        // SAFETY: the buffer is recording, and the range was just checked.
        unsafe { self.gpu.raw.cmd_copy_buffer(commands, from.raw, to.raw, &[region]) };
        Ok(())
    }

    /// Overwrites the start of `buffer` with a few words.
    pub fn update(&mut self, buffer: &Buffer, bytes: &[u8]) -> Result<(), Fault> {
        assert!(bytes.len() <= buffer.bytes, "an update must fit its buffer");
        let commands = self.current()?;
        // SAFETY: the buffer is recording, and the range was just checked.
        unsafe { self.gpu.raw.cmd_update_buffer(commands, buffer.raw, 0, bytes) };
        Ok(())
    }

    pub fn barrier(&mut self, before: Stage, after: Stage) -> Result<(), Fault> {
        let commands = self.current()?;
        let barrier = [vk::MemoryBarrier::default().src_access_mask(before.1).dst_access_mask(after.1)];
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the buffer is recording.
        unsafe { self.gpu.raw.cmd_pipeline_barrier(commands, before.0, after.0, flags, &barrier, &[], &[]) };
        Ok(())
    }

    pub fn dispatch(
        &mut self,
        pipeline: &Owned<vk::Pipeline>,
        arguments: &[u8],
        groups: [u32; 2],
    ) -> Result<(), Fault> {
        let commands = self.current()?;
        let device = &self.gpu.raw;
        // SAFETY: the buffer is recording; the plan keeps a shader's accesses within the bound buffers.
        unsafe {
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline.raw);
            device.cmd_push_constants(commands, self.layout, vk::ShaderStageFlags::COMPUTE, 0, arguments);
            device.cmd_dispatch(commands, groups[0], groups[1], 1);
        }
        Ok(())
    }

    /// Notes the time at which everything recorded so far is done.
    pub fn stamp(&mut self) -> Result<(), Fault> {
        if self.recorded.stamps < self.stamps_allowed {
            let commands = self.current()?;
            let (device, stage) = (&self.gpu.raw, vk::PipelineStageFlags::BOTTOM_OF_PIPE);
            // SAFETY: the buffer is recording, and the query is within the pool and reset.
            unsafe {
                if self.recorded.stamps == 0 {
                    device.cmd_reset_query_pool(commands, self.stamps.raw, 0, self.stamps_allowed);
                }
                device.cmd_write_timestamp(commands, stage, self.stamps.raw, self.recorded.stamps);
            }
            self.recorded.stamps += 1;
        }
        Ok(())
    }

    /// Sends off what has been recorded, which amounts to `macs` multiply-adds.
    pub fn submit(&mut self, macs: u64) -> Result<Mark, Fault> {
        if let Some(submission) = self.recording.take() {
            let (device, commands, fence) = (&self.gpu.raw, [submission.commands], submission.fence.raw);
            // SAFETY: the fence is idle, and only the back end's one caller uses the queue.
            unsafe {
                device.end_command_buffer(commands[0])?;
                device.reset_fences(&[fence])?;
                device.queue_submit(
                    self.gpu.queue,
                    &[vk::SubmitInfo::default().command_buffers(&commands)],
                    fence,
                )?;
            }
            self.in_flight.push_back((submission, macs));
            self.recorded.submissions += 1;
        }
        Ok(self.recorded)
    }

    /// Waits up to the mark. Gives the time from each stamp to the next, for those since the last wait.
    pub fn wait(&mut self, mark: Mark, progress: &mut Progress) -> Result<Vec<Duration>, Fault> {
        while self.waited.submissions < mark.submissions {
            let (fence, macs) = (self.in_flight[0].0.fence.raw, self.in_flight[0].1);
            // SAFETY: the fence was submitted.
            unsafe { self.gpu.raw.wait_for_fences(&[fence], true, u64::MAX) }?;
            self.idle.extend(self.in_flight.pop_front().map(|(submission, _)| submission));
            self.waited.submissions += 1;
            progress(macs)?;
        }
        let first = std::mem::replace(&mut self.waited.stamps, mark.stamps);
        let mut ticks = vec![0u64; (mark.stamps - first) as usize];
        if !ticks.is_empty() {
            let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
            // SAFETY: these queries were written by the submissions just waited for.
            unsafe { self.gpu.raw.get_query_pool_results(self.stamps.raw, first, &mut ticks, flags) }?;
        }
        if self.in_flight.is_empty() {
            (self.recorded, self.waited) = Default::default();
        }
        self.gpu.adapter.instance.check_validation()?;
        let mask = u64::MAX >> (64 - self.gpu.timestamp_bits.clamp(1, 64));
        let seconds_a_tick = f64::from(self.gpu.limits().timestamp_period) * 1e-9;
        let seconds = |pair: &[u64]| (pair[1].wrapping_sub(pair[0]) & mask) as f64 * seconds_a_tick;
        Ok(ticks.windows(2).map(|pair| Duration::from_secs_f64(seconds(pair))).collect())
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        for (submission, _) in &self.in_flight {
            // SAFETY: the fence was submitted. A lost device returns at once, with nothing running.
            let _ = unsafe { self.gpu.raw.wait_for_fences(&[submission.fence.raw], true, u64::MAX) };
        }
    }
}
