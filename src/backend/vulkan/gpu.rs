//! A logical device with its queues and allocator, and the owner of its other objects.

use std::collections::BTreeSet;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use ash::{khr, vk};

use super::instance::take_turn;
use super::{Adapter, Flavour};
use crate::backend::Fault;

#[derive(Clone, Copy)]
pub struct Queue {
    pub raw: vk::Queue,
    pub family: u32,
}

pub struct Gpu {
    pub adapter: Adapter,
    pub flavour: Flavour,
    pub raw: ash::Device,
    pub allocator: ManuallyDrop<vk_mem::Allocator>,
    pub compute: Queue,
    /// For pixels. It may be the same queue.
    pub copies: Queue,
    /// 0 if the compute queue keeps no time.
    pub timestamp_bits: u32,
}

impl Gpu {
    pub fn open(adapter: &Adapter, flavour: Flavour) -> Result<Arc<Self>, Fault> {
        let _span = tracing::info_span!("create device").entered();
        let instance = &adapter.instance.raw;
        // SAFETY: the device belongs to the instance.
        let families = unsafe { instance.get_physical_device_queue_family_properties(adapter.raw) };
        let chosen = choose_families(&families, adapter.properties.device_type)
            .ok_or_else(|| Fault::Device("it has no compute queue".into()))?;
        let describe =
            |family| vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[0.5]);
        let queues = Vec::from_iter(BTreeSet::from(chosen).into_iter().map(describe));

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
            let [compute, copies] =
                chosen.map(|family| Queue { raw: raw.get_device_queue(family, 0), family });
            Ok(Arc::new(Self {
                adapter: adapter.clone(),
                flavour,
                raw,
                allocator: ManuallyDrop::new(allocator),
                compute,
                copies,
                timestamp_bits: families[compute.family as usize].timestamp_valid_bits,
            }))
        }
    }

    pub fn limits(&self) -> &vk::PhysicalDeviceLimits {
        &self.adapter.properties.limits
    }

    pub fn has_copy_queue(&self) -> bool {
        self.copies.family != self.compute.family
    }

    pub fn own<T: Destroy>(self: &Arc<Self>, raw: T) -> Owned<T> {
        Owned { gpu: Arc::clone(self), raw }
    }
}

/// The queue families for shaders and for copies.
fn choose_families(families: &[vk::QueueFamilyProperties], kind: vk::PhysicalDeviceType) -> Option<[u32; 2]> {
    use vk::QueueFlags as Flags;
    let flags = || (0..).zip(families.iter().map(|family| family.queue_flags));
    // A queue without graphics does not hold up the desktop.
    let computing = flags().filter(|(_, flags)| flags.contains(Flags::COMPUTE));
    let (compute, _) = computing.min_by_key(|(_, flags)| flags.contains(Flags::GRAPHICS))?;
    // A card's copy engine crosses the bus while shaders run.
    let engine = flags().find(|(_, flags)| *flags & !Flags::SPARSE_BINDING == Flags::TRANSFER);
    let copies = engine.filter(|_| kind == vk::PhysicalDeviceType::DISCRETE_GPU);
    Some([compute, copies.map_or(compute, |(family, _)| family)])
}

impl Drop for Gpu {
    fn drop(&mut self) {
        let _turn = take_turn();
        // SAFETY: every object of the device holds an `Arc` of it, so none is left.
        unsafe {
            ManuallyDrop::drop(&mut self.allocator);
            self.raw.destroy_device(None);
        }
        // Leaks show only now, when there is no caller left to tell.
        if let (Err(fault), false) = (self.adapter.instance.check_validation(), std::thread::panicking()) {
            panic!("{fault}");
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
    Semaphore: destroy_semaphore,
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

#[cfg(test)]
mod tests {
    use super::*;
    use vk::{PhysicalDeviceType as Kind, QueueFlags as Flags};

    #[test]
    fn only_a_card_copies_on_a_queue_of_its_own() {
        let (copy, compute) = (Flags::TRANSFER | Flags::SPARSE_BINDING, Flags::TRANSFER | Flags::COMPUTE);
        let families = [compute | Flags::GRAPHICS, copy | Flags::VIDEO_DECODE_KHR, copy, compute]
            .map(|queue_flags| vk::QueueFamilyProperties { queue_flags, ..Default::default() });
        assert_eq!(choose_families(&families, Kind::DISCRETE_GPU), Some([3, 2]));
        assert_eq!(choose_families(&families, Kind::INTEGRATED_GPU), Some([3, 3]));
        assert_eq!(choose_families(&families[..2], Kind::DISCRETE_GPU), Some([0, 0]));
        assert_eq!(choose_families(&families[1..3], Kind::DISCRETE_GPU), None);
    }
}
