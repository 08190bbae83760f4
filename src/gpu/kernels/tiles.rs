//! The table of product kernels. A choice rests on the shape and the adapter's traits, never on timing,
//! so that results repeat.

use crate::Gpu;
use crate::gpu::device::Traits;

/// See `shaders/matmul_streaming.wgsl` and `shaders/matmul_tiled.wgsl` for the fields.
#[derive(Clone, Copy, Debug)]
pub enum Tile {
    Streaming { rows: usize, column_quads: usize, slices: usize },
    Tiled { down: usize, across: usize, row_quads: usize, column_quads: usize, depth: usize },
}

const fn streaming(rows: usize, column_quads: usize, slices: usize) -> Tile {
    Tile::Streaming { rows, column_quads, slices }
}

const fn tiled(side: usize, quads: usize) -> Tile {
    Tile::Tiled { down: side, across: side, row_quads: quads, column_quads: quads, depth: 16 }
}

/// For one row and for a few, each by [`Reading`].
const STREAMING: [[Tile; 4]; 2] = [
    [streaming(1, 1, 64), streaming(1, 2, 32), streaming(1, 16, 8), streaming(1, 8, 4)],
    [streaming(4, 1, 64), streaming(4, 2, 32), streaming(4, 16, 8), streaming(4, 8, 4)],
];

enum Reading {
    AlongTermsBySubgroup,
    AlongTerms,
    AlongColumns,
    ShortSum,
}

/// 128², 64² and 32² outputs. All fit WebGPU's default limits.
const LARGE: Tile = tiled(16, 2);
const MEDIUM: Tile = tiled(8, 2);
const SMALL: Tile = tiled(8, 1);

const MAX_STREAMING_ROWS: usize = 16;

/// About as many workgroups as keep a GPU busy.
pub const ENOUGH_GROUPS: usize = 128;

impl Tile {
    pub fn threads(self) -> usize {
        match self {
            Self::Streaming { column_quads, slices, .. } => column_quads * slices,
            Self::Tiled { down, across, .. } => down * across,
        }
    }

    /// The workgroups for one `m × n` result.
    #[inline(never)]
    pub fn groups(self, m: usize, n: usize) -> usize {
        let (rows, quads) = match self {
            Self::Streaming { rows, column_quads, .. } => (rows, column_quads),
            Self::Tiled { down, across, row_quads, column_quads, .. } => (down * row_quads * 4, across * column_quads),
        };
        m.div_ceil(rows) * n.div_ceil(quads * 4)
    }

    /// The shortest part of a split sum that is worth a workgroup.
    pub fn least_depth(self) -> usize {
        if let Self::Streaming { slices, .. } = self { slices * 32 } else { 256 }
    }

    fn all() -> impl Iterator<Item = Self> {
        STREAMING.into_iter().flatten().chain([SMALL, MEDIUM, LARGE])
    }

    pub fn choose(traits: Traits, batches: usize, [m, k, n]: [usize; 3], b_along_terms: bool) -> Self {
        if let Some(forced) = traits.forced_tile.and_then(|index| Self::all().nth(index)) {
            return forced;
        }
        if m <= MAX_STREAMING_ROWS {
            let reading = match b_along_terms {
                _ if k <= 64 => Reading::ShortSum,
                true if traits.subgroups => Reading::AlongTermsBySubgroup,
                true => Reading::AlongTerms,
                false => Reading::AlongColumns,
            };
            return STREAMING[usize::from(m > 1)][reading as usize];
        }
        let fills = |tile: Self, side: usize| m.min(n) >= side && batches * tile.groups(m, n) >= ENOUGH_GROUPS;
        // A phone's GPU has too few registers for 64 sums an invocation.
        match traits.is_desktop {
            true if fills(LARGE, 128) => LARGE,
            true if fills(MEDIUM, 64) => MEDIUM,
            _ => SMALL,
        }
    }
}

impl Gpu {
    /// A description of each product kernel in the table.
    pub fn tiles() -> Vec<String> {
        Tile::all().map(|tile| format!("{tile:?}")).collect()
    }

    /// Makes every product use one of [`Gpu::tiles`], whatever its shape. For tests and benchmarks.
    pub fn force_tile(&self, forced_tile: Option<usize>) {
        self.0.traits.update(|traits| Traits { forced_tile, ..traits });
    }
}
