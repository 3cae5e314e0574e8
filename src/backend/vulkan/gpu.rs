//! A logical device with its queue and allocator, and the owner of its other objects.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use ash::{khr, vk};

use super::instance::take_turn;
use super::{Adapter, Flavour};
use crate::backend::Fault;

pub struct Gpu {
    pub adapter: Adapter,
    pub flavour: Flavour,
    pub raw: ash::Device,
    pub allocator: ManuallyDrop<vk_mem::Allocator>,
    pub queue: vk::Queue,
    pub queue_family: u32,
    /// 0 if the queue keeps no time.
    pub timestamp_bits: u32,
}

impl Gpu {
    pub fn open(adapter: &Adapter, flavour: Flavour) -> Result<Arc<Self>, Fault> {
        let _span = tracing::info_span!("create device").entered();
        let instance = &adapter.instance.raw;
        // SAFETY: the device belongs to the instance.
        let families = unsafe { instance.get_physical_device_queue_family_properties(adapter.raw) };
        // A queue without graphics does not hold up the desktop.
        let (queue_family, family) = (0..)
            .zip(&families)
            .filter(|(_, family)| family.queue_flags.contains(vk::QueueFlags::COMPUTE))
            .min_by_key(|(_, family)| family.queue_flags.contains(vk::QueueFlags::GRAPHICS))
            .ok_or_else(|| Fault::Device("it has no compute queue".into()))?;
        let queues =
            [vk::DeviceQueueCreateInfo::default().queue_family_index(queue_family).queue_priorities(&[0.5])];

        let mut v12 = vk::PhysicalDeviceVulkan12Features::default()
            .shader_float16(true)
            .vulkan_memory_model(true)
            .buffer_device_address(true);
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default()
            .subgroup_size_control(true)
            .compute_full_subgroups(true)
            .maintenance4(true);
        let mut matrices = vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true);
        let mut halves = vk::PhysicalDeviceShaderFloat16Int8Features::default().shader_float16(true);
        let mut extensions = Vec::new();
        let mut info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
        if adapter.has_extension(khr::portability_subset::NAME) {
            extensions.push(khr::portability_subset::NAME.as_ptr());
        }
        if flavour.uses_matrices {
            extensions.push(khr::cooperative_matrix::NAME.as_ptr());
            info = info.push_next(&mut v12).push_next(&mut v13).push_next(&mut matrices);
        } else if flavour.uses_halves {
            let name = khr::shader_float16_int8::NAME;
            extensions.extend(adapter.has_extension(name).then_some(name.as_ptr()));
            info = info.push_next(&mut halves);
        }
        let _turn = take_turn();
        // SAFETY: the flavour was offered, so these features exist. The allocator is dropped first.
        unsafe {
            let raw =
                instance.create_device(adapter.raw, &info.enabled_extension_names(&extensions), None)?;
            let mut info = vk_mem::AllocatorCreateInfo::new(instance, &raw, adapter.raw);
            if flavour.uses_matrices {
                info.flags = vk_mem::AllocatorCreateFlags::BUFFER_DEVICE_ADDRESS;
                info.vulkan_api_version = vk::API_VERSION_1_2;
            }
            let allocator = vk_mem::Allocator::new(info).inspect_err(|_| raw.destroy_device(None))?;
            Ok(Arc::new(Self {
                adapter: adapter.clone(),
                flavour,
                queue: raw.get_device_queue(queue_family, 0),
                raw,
                allocator: ManuallyDrop::new(allocator),
                queue_family,
                timestamp_bits: family.timestamp_valid_bits,
            }))
        }
    }

    pub fn limits(&self) -> &vk::PhysicalDeviceLimits {
        &self.adapter.properties.limits
    }

    pub fn own<T: Destroy>(self: &Arc<Self>, raw: T) -> Owned<T> {
        Owned { gpu: Arc::clone(self), raw }
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let _turn = take_turn();
        // SAFETY: every object of the device holds an `Arc` of it, so none is left.
        unsafe {
            ManuallyDrop::drop(&mut self.allocator);
            self.raw.destroy_device(None);
        }
    }
}

pub trait Destroy: Copy {
    /// # Safety
    /// The object must belong to `device` and be out of use.
    unsafe fn destroy(self, device: &ash::Device);
}

macro_rules! destroyed_by {
    ($($object:ident: $function:ident),*) => {$(
        impl Destroy for vk::$object {
            unsafe fn destroy(self, device: &ash::Device) {
                // SAFETY: the caller's promise is the one that Vulkan asks for.
                unsafe { device.$function(self, None) }
            }
        }
    )*};
}

destroyed_by!(
    CommandPool: destroy_command_pool,
    DescriptorPool: destroy_descriptor_pool,
    DescriptorSetLayout: destroy_descriptor_set_layout,
    Fence: destroy_fence,
    Pipeline: destroy_pipeline,
    PipelineCache: destroy_pipeline_cache,
    PipelineLayout: destroy_pipeline_layout,
    QueryPool: destroy_query_pool,
    ShaderModule: destroy_shader_module
);

/// Destroys a Vulkan object when dropped.
pub struct Owned<T: Destroy> {
    gpu: Arc<Gpu>,
    pub raw: T,
}

impl<T: Destroy> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the object came from this device, and the back end leaves no work in flight.
        unsafe { self.raw.destroy(&self.gpu.raw) }
    }
}
