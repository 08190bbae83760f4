//! The casts and products. Each result is checked before it is timed.

use crate::ceilings;
use crate::data::random_values;
use crate::timer::Timer;
use halfmat::{Device, FloatType, Gpu, GpuOptions, MatmulOptions, Result, Saturate, Target, Tensor, wgpu};
use std::time::{Duration, Instant};

/// After this long the sweep starts no new shape, so that the command ends within five minutes.
const SWEEP_LIMIT: Duration = Duration::from_secs(200);

const SHAPES: [[usize; 3]; 10] = [
    [1, 8192, 16384],
    [4096, 4096, 4096],
    [1, 768, 3072],
    [1, 4096, 4096],
    [1, 576, 49152],
    [6, 768, 3072],
    [16, 4096, 4096],
    [24, 384, 384],
    [129, 768, 3072],
    [1023, 1024, 1024],
];

struct Bench<'a> {
    device: &'a Device,
    timer: Timer<'a>,
    bandwidth: f64,
    peak: f64,
}

struct Product {
    shape: [usize; 3],
    transpose_b: bool,
    values: [Vec<f32>; 2],
    tensors: [Tensor; 2],
}

impl Product {
    fn new(shape @ [m, k, n]: [usize; 3], dtype: FloatType, transpose_b: bool, device: &Device) -> Result<Self> {
        let values = [random_values(m * k), random_values(k * n)];
        let upload =
            |side: usize, shape: [usize; 2]| Tensor::from_slice(&values[side], &shape, dtype, Saturate::No, device);
        let tensors = [upload(0, [m, k])?, upload(1, if transpose_b { [n, k] } else { [k, n] })?];
        Ok(Self { shape, transpose_b, values, tensors })
    }

    fn run(&self) -> Result<Tensor> {
        let options = MatmulOptions { transpose_b: self.transpose_b, ..Default::default() };
        self.tensors[0].matmul(&self.tensors[1], options, Target::default())
    }

    /// Compares 200 elements, the last among them, with float64 sums.
    async fn check(&self) -> Result<()> {
        let ([_, k, n], [a, b], result) = (self.shape, &self.values, self.run()?.to_vec::<f64>().await?);
        for index in (1..=200).map(|sample| (result.len() * sample).div_ceil(200) - 1) {
            let weight = |term| if self.transpose_b { b[index % n * k + term] } else { b[term * n + index % n] };
            let terms = (0..k).map(|term| f64::from(a[index / n * k + term] * weight(term)));
            let (sum, size) = terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
            let bound = (k + 2) as f64 * size / f64::from(1 << 24);
            assert!(
                (result[index] - sum).abs() <= bound,
                "{:?}: element {index} is {}, not {sum}",
                self.shape,
                result[index]
            );
        }
        Ok(())
    }
}

impl Bench<'_> {
    fn report(&self, name: &str, seconds: f64, bytes: usize, operations: usize) {
        let (of_bandwidth, of_peak) =
            (bytes as f64 / seconds / self.bandwidth, operations as f64 / seconds / self.peak);
        let (share, ceiling) = if of_bandwidth > of_peak { (of_bandwidth, "bandwidth") } else { (of_peak, "peak") };
        println!("{name:<84} {:>10.1} µs {:>4.0}% of {ceiling}", seconds * 1e6, share * 100.0);
    }

    async fn casts(&self, count: usize) -> Result<()> {
        let values = random_values(count);
        for half in [FloatType::Float16, FloatType::BFloat16] {
            for (from, to) in [(FloatType::Float32, half), (half, FloatType::Float32)] {
                let x = Tensor::from_slice(&values, &[count], from, Saturate::No, self.device)?;
                let out = x.copy(Target::dtype(to))?;
                assert!(out.to_vec::<f32>().await? == values, "the cast from {from} to {to} is wrong");
                self.report(
                    &format!("cast {count} from {from} to {to}"),
                    self.timer.call(|| x.copy(Target::out(&out))),
                    count * 6,
                    0,
                );
            }
        }
        Ok(())
    }

    async fn product(&self, product: &Product, label: &str) -> Result<()> {
        product.check().await?;
        let ([m, k, n], layout) = (product.shape, if product.transpose_b { "[n, k]" } else { "[k, n]" });
        let seconds = self.timer.call(|| product.run());
        self.report(&format!("{m}×{k}×{n} {layout} {label}"), seconds, (m * k + k * n) * 2 + m * n * 4, 2 * m * k * n);
        Ok(())
    }

    async fn sweep(&self, product: &Product) -> Result<()> {
        // A kernel for few rows would take minutes over many.
        let suits = |tile: &str| product.shape[0] <= 32 || tile.starts_with("Tiled");
        for (index, tile) in Gpu::tiles().iter().enumerate().filter(|(_, tile)| suits(tile)) {
            self.timer.gpu.force_tile(Some(index));
            self.product(product, &tile.replace([':', ','], "").replace("_quads", "")).await?;
        }
        self.timer.gpu.force_tile(None);
        Ok(())
    }
}

pub async fn run() -> Result<()> {
    let start = Instant::now();
    let device = &Device::open_gpu(GpuOptions { with: wgpu::Features::TIMESTAMP_QUERY, ..Default::default() }).await?;
    let gpu = device.gpu().expect("it was opened as one");
    let adapter = gpu.device().adapter_info();
    println!(
        "{} ({}): f16 shaders {}, subgroups {}",
        adapter.name,
        adapter.backend,
        gpu.has_f16(),
        gpu.has_subgroups()
    );
    let is_software = adapter.device_type == wgpu::DeviceType::Cpu;
    if is_software {
        println!("This is a software adapter. Sizes are cut down, and the times say nothing about a GPU.");
    }
    let shrink = |length: usize| if is_software && length > 32 { length / 16 } else { length };

    let (timer, bytes) = (Timer::new(gpu), shrink(1 << device.max_tensor_bytes().min(1 << 29).ilog2()));
    let (bandwidth, peak) =
        (ceilings::bandwidth(&timer, bytes as u64), ceilings::multiply_add_peak(&timer, bytes as u64 / 16));
    println!("copy bandwidth {:.1} GB/s, float32 multiply-add peak {:.0} GFLOP/s\n", bandwidth / 1e9, peak / 1e9);
    let bench = Bench { device, timer, bandwidth, peak };
    bench.casts(bytes / 4).await?;

    let shapes = SHAPES.map(|shape| shape.map(shrink));
    let cases = || {
        shapes
            .iter()
            .filter(|[_, k, n]| k * n * 2 <= device.max_tensor_bytes())
            .flat_map(|&shape| [(shape, true), (shape, false)])
    };
    for (shape, transpose_b) in cases() {
        for dtype in [FloatType::Float16, FloatType::BFloat16] {
            bench.product(&Product::new(shape, dtype, transpose_b, device)?, &dtype.to_string()).await?;
        }
    }
    println!("\nEvery tile, on float16");
    for (shape, transpose_b) in cases() {
        if start.elapsed() > SWEEP_LIMIT {
            println!("Out of time; the other shapes are not swept.");
            break;
        }
        bench.sweep(&Product::new(shape, FloatType::Float16, transpose_b, device)?).await?;
    }
    Ok(())
}
