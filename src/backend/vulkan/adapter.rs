//! A physical device, and what it says of itself.

use std::ffi::CStr;
use std::sync::Arc;

use ash::vk;

use super::instance::{Instance, lists, take_turn};
use crate::backend::Fault;

#[derive(Clone)]
pub struct Adapter {
    pub(super) instance: Arc<Instance>,
    pub(super) raw: vk::PhysicalDevice,
    pub(super) properties: vk::PhysicalDeviceProperties,
    extensions: Vec<vk::ExtensionProperties>,
    pub index: usize,
    pub name: String,
    pub driver: String,
    pub memory_bytes: u64,
}

/// Every Vulkan device, in the loader's order.
pub fn adapters() -> Result<Vec<Adapter>, Fault> {
    Adapter::list(&Instance::open()?)
}

fn text<E>(name: Result<&CStr, E>) -> String {
    name.map(|name| name.to_string_lossy().into_owned()).unwrap_or_default()
}

/// An integrated GPU's own heap may be a mere 256 MiB, set aside from the same memory as its other heaps.
fn usable_memory(kind: vk::PhysicalDeviceType, heaps: &[vk::MemoryHeap]) -> u64 {
    if kind == vk::PhysicalDeviceType::INTEGRATED_GPU {
        return heaps.iter().map(|heap| heap.size).sum();
    }
    let local = heaps.iter().filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    local.map(|heap| heap.size).max().unwrap_or(0)
}

impl Adapter {
    pub(super) fn list(instance: &Arc<Instance>) -> Result<Vec<Self>, Fault> {
        // Listing unloads the drivers that have no device.
        let _turn = take_turn();
        // SAFETY: the instance is alive.
        let devices = unsafe { instance.raw.enumerate_physical_devices() }?;
        devices.into_iter().enumerate().map(|(index, raw)| Self::describe(instance, index, raw)).collect()
    }

    fn describe(instance: &Arc<Instance>, index: usize, raw: vk::PhysicalDevice) -> Result<Self, Fault> {
        // SAFETY: `raw` belongs to the instance.
        let (properties, memory, extensions) = unsafe {
            (
                instance.raw.get_physical_device_properties(raw),
                instance.raw.get_physical_device_memory_properties(raw),
                instance.raw.enumerate_device_extension_properties(raw)?,
            )
        };
        let mut adapter = Self {
            instance: Arc::clone(instance),
            raw,
            properties,
            extensions,
            index,
            name: text(properties.device_name_as_c_str()),
            driver: format!("version {:#x}", properties.driver_version),
            memory_bytes: usable_memory(properties.device_type, memory.memory_heaps_as_slice()),
        };
        if properties.api_version >= vk::API_VERSION_1_2
            || adapter.has_extension(ash::khr::driver_properties::NAME)
        {
            let driver: vk::PhysicalDeviceDriverProperties = adapter.query_properties();
            adapter.driver =
                format!("{} {}", text(driver.driver_name_as_c_str()), text(driver.driver_info_as_c_str()));
        }
        Ok(adapter)
    }

    /// One structure of properties, which the device must support.
    pub(super) fn query_properties<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(&self) -> T {
        let mut part = T::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut part);
        // SAFETY: the device belongs to the instance, and the chain is valid.
        unsafe { self.instance.raw.get_physical_device_properties2(self.raw, &mut all) };
        part
    }

    /// One structure of features, which the device must support.
    pub(super) fn query_features<T: vk::ExtendsPhysicalDeviceFeatures2 + Default>(&self) -> T {
        let mut part = T::default();
        let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut part);
        // SAFETY: the device belongs to the instance, and the chain is valid.
        unsafe { self.instance.raw.get_physical_device_features2(self.raw, &mut all) };
        part
    }

    pub(super) fn has_extension(&self, name: &CStr) -> bool {
        lists(&self.extensions, name)
    }

    pub fn is_software(&self) -> bool {
        // Microsoft's rasteriser, seen through Dozen, does not always call itself a CPU.
        self.properties.device_type == vk::PhysicalDeviceType::CPU
            || self.name.contains("Basic Render Driver")
    }

    pub fn kind(&self) -> &'static str {
        match self.properties.device_type {
            _ if self.is_software() => "software rasteriser",
            vk::PhysicalDeviceType::DISCRETE_GPU => "discrete GPU",
            vk::PhysicalDeviceType::INTEGRATED_GPU => "integrated GPU",
            _ => "GPU",
        }
    }

    /// Higher is likely to be faster.
    pub fn rank(&self) -> impl Ord + use<> {
        let discrete = self.properties.device_type == vk::PhysicalDeviceType::DISCRETE_GPU;
        (!self.is_software(), discrete, self.memory_bytes)
    }

    /// Changes whenever compiled pipelines, or a check of their results, may have gone stale.
    pub fn identity(&self) -> String {
        let vk::PhysicalDeviceProperties { device_id, driver_version, pipeline_cache_uuid, .. } =
            self.properties;
        format!("{} {} {device_id:x} {driver_version:x} {pipeline_cache_uuid:x?}", self.name, self.driver)
    }
}

#[cfg(test)]
mod tests {
    use vk::PhysicalDeviceType as Type;

    use super::*;
    use crate::Model;
    use crate::backend::stages::{Coding, Curve, Samples, Spread, Stages};
    use crate::backend::{SampleFormat, fused};
    use crate::engine::Tiler;

    /// Sizes are in MiB.
    fn memory(kind: Type, local: &[u64], host: u64) -> u64 {
        let heap = |flags, size: u64| vk::MemoryHeap { size: size << 20, flags };
        let local = local.iter().map(|&size| heap(vk::MemoryHeapFlags::DEVICE_LOCAL, size));
        usable_memory(kind, &Vec::from_iter(local.chain([heap(vk::MemoryHeapFlags::empty(), host)])))
    }

    #[test]
    fn an_apu_with_a_small_heap_of_its_own_gets_large_tiles() {
        let best = Tiler::new(Model::built_in("best").unwrap().shape());
        for own in [256, 512] {
            let limits = fused::limits(memory(Type::INTEGRATED_GPU, &[own], 3800), usize::MAX);
            let work = best.work_with_halos([6000, 4000], SampleFormat::U8, None, &limits);
            assert!(work < 1.25, "{work} times the work");
        }
    }

    #[test]
    fn a_card_of_4_gb_plans_4k_video_with_neighbours_and_little_halo() {
        let limits = fused::limits(memory(Type::DISCRETE_GPU, &[4096], 16_000), usize::MAX);
        let video = Tiler::new(Model::built_in("video").unwrap().shape());
        let coding = Coding::YCbCr { bits: 10, halvings: [1, 1], gain: 1.0, shifts: [0.0; 2] };
        let frame = Samples { coding, size: [3840, 2160], planes: Vec::new() };
        let stages = Stages::new(frame.clone(), Curve::Straight, Spread::AsItIs(vec![frame; 4]));
        assert!(stages.whole_frames_bytes().unwrap() < limits.memory_bytes / 2);
        for stages in [None, Some(&stages)] {
            let work = video.work_with_halos([3840, 2160], SampleFormat::U16, stages, &limits);
            assert!(work < 1.1, "{work} times the work");
        }
    }

    #[test]
    fn a_card_counts_neither_the_hosts_memory_nor_its_window_onto_its_own() {
        assert_eq!(memory(Type::DISCRETE_GPU, &[2048, 256], 16_000), 2 << 30);
    }
}
