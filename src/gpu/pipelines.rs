//! The cache of compiled kernels.

use super::batch::PARAMETER_BYTES;
use super::device::{Shared, State};
use super::outcome::{Outcome, Step, Watch};
use crate::elementwise::MAX_OPERANDS;
use std::rc::Rc;

/// All that a shader's text depends on.
pub type Key = [u16; 24];

pub struct Pipeline {
    pub raw: wgpu::ComputePipeline,
    pub bindings: wgpu::BindGroupLayout,
    pub creation: Rc<Outcome>,
}

pub struct Pipelines {
    /// By the number of input buffers, so that kernels share bind groups.
    layouts: Vec<(wgpu::BindGroupLayout, wgpu::PipelineLayout)>,
    /// In the order of their keys.
    compiled: Vec<(Key, Rc<Pipeline>)>,
}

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

impl Pipelines {
    pub fn new(device: &wgpu::Device) -> Self {
        let (mut entries, mut layouts) = (vec![binding(0)], Vec::new());
        while layouts.len() <= MAX_OPERANDS {
            entries.push(binding(entries.len() as u32));
            let bindings =
                device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
            let descriptor = wgpu::PipelineLayoutDescriptor {
                label: None,
                bind_group_layouts: &[Some(&bindings)],
                immediate_size: 0,
            };
            let layout = device.create_pipeline_layout(&descriptor);
            layouts.push((bindings, layout));
        }
        Self { layouts, compiled: Vec::new() }
    }

    pub fn forget_failed(&mut self) {
        self.compiled.retain(|(_, pipeline)| pipeline.creation.check().is_ok());
    }
}

impl State {
    pub fn pipeline(&mut self, gpu: &Shared, key: &Key, inputs: usize, source: &dyn Fn() -> String) -> Rc<Pipeline> {
        let Pipelines { layouts, compiled } = &mut self.pipelines;
        let index = compiled.binary_search_by(|(known, _)| known.cmp(key)).unwrap_or_else(|index| {
            let (watch, creation, (bindings, layout)) =
                (Watch::begin(&gpu.device), Rc::new(Outcome::default()), &layouts[inputs]);
            let source = wgpu::ShaderSource::Wgsl(source().into());
            let raw = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: Some(layout),
                module: &gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
                entry_point: Some("main"),
                compilation_options: Default::default(),
                cache: None,
            });
            self.outcomes.record(watch, Step::Work, creation.clone());
            compiled.insert(index, (*key, Rc::new(Pipeline { raw, bindings: bindings.clone(), creation })));
            index
        });
        compiled[index].1.clone()
    }
}
