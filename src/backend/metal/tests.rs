//! Metal's real source and host code, on the stand-in.

#[expect(clippy::field_reassign_with_default, reason = "outside this crate there is no other way")]
#[path = "../../../tests/network/cases.rs"]
mod cases;
#[expect(dead_code, reason = "the network tests use the rest")]
#[path = "../../../tests/network/shapes.rs"]
mod shapes;
#[path = "../../../tests/network/stages.rs"]
mod stages;
#[path = "../../../tests/support/mod.rs"]
mod support;

use super::{Gpu, MetalBackend};
use crate::backend::{Backend as _, SampleFormat};
use crate::engine::{Api, Tiler};
use crate::{Device, Kernels, Model};
use cases::{Backend, on_backend};

const METAL: Backend = Backend { device: Device::Metal, kernels: Kernels::Auto, tolerance: 0.6 };

on_backend!(stand_in, METAL, "needs minutes to run Metal's kernels on the CPU");

#[test]
fn a_small_network_runs() {
    cases::no_qk_norm(&METAL);
}

#[test]
#[ignore = "needs seconds to run Metal's kernels on the CPU"]
fn the_ceiling_can_be_measured() {
    let mut backend = MetalBackend::new(Gpu::open().unwrap(), &Model::built_in("fast").unwrap()).unwrap();
    assert!(backend.measure_ceiling().unwrap().is_normal());
}

#[test]
fn every_model_plans_48_megapixels_for_an_8_gb_mac_with_little_halo() {
    let limits = Gpu::open().unwrap().info.limits();
    for (name, _) in crate::model::BUILT_IN {
        let model = Model::built_in(name).unwrap();
        let tiler = Tiler::new(model.shape());
        let work = tiler.work_with_halos([8000, 6000], SampleFormat::F32, None, &limits);
        println!("{name} does {work:.2} times the work");
        assert!(work < if tiler.halo() > 150 { 1.25 } else { 1.1 });
    }
}

#[test]
fn a_verdict_does_not_outlive_the_kernels_source() {
    let found = Api::Metal.find(Kernels::Auto).unwrap();
    let identity = found[0].candidates[0].identity.as_ref().unwrap();
    assert!(identity.contains(&format!("{:08x}", super::code_checksum())), "{identity}");
}
