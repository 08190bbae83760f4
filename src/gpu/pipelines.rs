//! The cache of compiled kernels.

use super::link::Link;
use super::outcome::{Outcome, Outcomes, Step};
use super::variant::{MAX_INPUTS, Variant};
use crate::Result;
use std::rc::Rc;

/// The size of the uniform binding, which holds one dispatch's parameters.
pub const PARAMETER_BYTES: usize = 512;

pub struct Pipeline {
    pub raw: wgpu::ComputePipeline,
    pub bindings: wgpu::BindGroupLayout,
    pub creation: Rc<Outcome>,
}

#[derive(Default)]
pub struct Pipelines {
    /// By the number of input buffers, so that kernels share bind groups.
    layouts: [Option<(wgpu::BindGroupLayout, wgpu::PipelineLayout)>; MAX_INPUTS + 1],
    /// Each use moves one toward the end, where the search starts.
    compiled: Vec<(Variant, Rc<Pipeline>)>,
}

/// The parameters come first, then the output, then the inputs.
fn binding(index: u32) -> wgpu::BindGroupLayoutEntry {
    let is_uniform = index == 0;
    let ty = wgpu::BindingType::Buffer {
        ty: if is_uniform {
            wgpu::BufferBindingType::Uniform
        } else {
            wgpu::BufferBindingType::Storage { read_only: index > 1 }
        },
        has_dynamic_offset: is_uniform,
        min_binding_size: wgpu::BufferSize::new(if is_uniform { PARAMETER_BYTES as u64 } else { 16 }),
    };
    wgpu::BindGroupLayoutEntry { binding: index, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
}

fn create_layouts(device: &wgpu::Device, inputs: usize) -> (wgpu::BindGroupLayout, wgpu::PipelineLayout) {
    let entries = &(0..2 + inputs as u32).map(binding).collect::<Vec<_>>();
    let bindings = device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries });
    let descriptor =
        wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts: &[Some(&bindings)], immediate_size: 0 };
    let layout = device.create_pipeline_layout(&descriptor);
    (bindings, layout)
}

impl Pipelines {
    pub fn find(&mut self, variant: &Variant) -> Option<Rc<Pipeline>> {
        let index = self.compiled.iter().rposition(|(known, _)| known == variant)?;
        let last = self.compiled.len() - 1;
        self.compiled.swap(index, (index + last).div_ceil(2));
        Some(self.compiled[(index + last).div_ceil(2)].1.clone())
    }

    pub fn compile(&mut self, link: &Link, outcomes: &mut Outcomes, variant: &Variant) -> Result<Rc<Pipeline>> {
        let (source, inputs, device) =
            (wgpu::ShaderSource::Wgsl(variant.source()?.into()), variant.buffers(), &link.device);
        let creation = Rc::<Outcome>::default();
        let (raw, bindings) = outcomes.watch(link, Step::Work, creation.clone(), || {
            let (bindings, layout) = self.layouts[inputs].get_or_insert_with(|| create_layouts(device, inputs));
            let raw = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: Some(layout),
                module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
                entry_point: Some("main"),
                compilation_options: Default::default(),
                cache: None,
            });
            (raw, bindings.clone())
        })?;
        let pipeline = Rc::new(Pipeline { raw, bindings, creation });
        self.compiled.push((*variant, pipeline.clone()));
        Ok(pipeline)
    }

    /// A driver may fail to compile for a passing reason, so the next use tries again.
    pub fn forget_failed(&mut self) {
        self.compiled.retain(|(_, pipeline)| pipeline.creation.check().is_ok());
    }
}
