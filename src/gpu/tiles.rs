//! The table of product kernels. A choice rests on the shape and the adapter's traits, never on timing,
//! so that results repeat.

/// What the kernels may rely on.
#[derive(Clone, Copy)]
pub struct Traits {
    pub f16: bool,
    pub subgroups: bool,
    /// The GPU's own widening of float16 keeps subnormals.
    pub exact_widening: bool,
    /// Guessed from the limits, which browsers report more freely than names.
    pub is_desktop: bool,
    pub forced_tile: Option<usize>,
}

/// See `shaders/matmul_streaming.wgsl` and `shaders/matmul_tiled.wgsl` for the fields.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tile {
    Streaming { rows: usize, column_quads: usize, slices: usize },
    Tiled { down: usize, across: usize, row_quads: usize, column_quads: usize, depth: usize },
}

/// For one row and for a few: the quads of columns in a workgroup, and the invocations that share each sum.
const ALONG_K_BY_SUBGROUP: [usize; 2] = [1, 64];
const ALONG_K: [usize; 2] = [2, 32];
const ALONG_COLUMNS: [usize; 2] = [16, 8];
const SHORT_SUM: [usize; 2] = [8, 4];

const fn streaming(rows: usize, [column_quads, slices]: [usize; 2]) -> Tile {
    Tile::Streaming { rows, column_quads, slices }
}

const fn tiled(side: usize, quads: usize) -> Tile {
    Tile::Tiled { down: side, across: side, row_quads: quads, column_quads: quads, depth: 16 }
}

/// 128², 64² and 32² outputs. All fit WebGPU's default limits.
const LARGE: Tile = tiled(16, 2);
const MEDIUM: Tile = tiled(8, 2);
const SMALL: Tile = tiled(8, 1);

pub const MAX_STREAMING_ROWS: usize = 16;

/// About as many workgroups as keep a GPU busy.
pub const ENOUGH_GROUPS: usize = 128;

impl Tile {
    pub fn threads(self) -> usize {
        match self {
            Self::Streaming { column_quads, slices, .. } => column_quads * slices,
            Self::Tiled { down, across, .. } => down * across,
        }
    }

    /// The rows and columns of a workgroup's share of the result.
    pub fn size(self) -> [usize; 2] {
        match self {
            Self::Streaming { rows, column_quads, .. } => [rows, column_quads * 4],
            Self::Tiled { down, across, row_quads, column_quads, .. } => {
                [down * row_quads * 4, across * column_quads * 4]
            }
        }
    }

    /// How many workgroups cover an `m × n` result, down and across.
    #[inline(never)]
    pub fn grid(self, m: usize, n: usize) -> [usize; 2] {
        let [rows, columns] = self.size();
        [m.div_ceil(rows), n.div_ceil(columns)]
    }

    /// The shortest part of a split sum that is worth a workgroup.
    pub fn least_depth(self) -> usize {
        if let Self::Streaming { slices, .. } = self { slices * 32 } else { 256 }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let shapes = [ALONG_K_BY_SUBGROUP, ALONG_K, ALONG_COLUMNS, SHORT_SUM];
        [1, 4]
            .into_iter()
            .flat_map(move |rows| shapes.map(|shape| streaming(rows, shape)))
            .chain([SMALL, MEDIUM, LARGE])
    }

    pub fn choose(traits: Traits, batches: usize, [m, k, n]: [usize; 3], b_along_k: bool) -> Self {
        if let Some(forced) = traits.forced_tile.and_then(|index| Self::all().nth(index)) {
            return forced;
        }
        if m <= MAX_STREAMING_ROWS {
            let shape = match b_along_k {
                _ if k <= 64 => SHORT_SUM,
                true if traits.subgroups => ALONG_K_BY_SUBGROUP,
                true => ALONG_K,
                false => ALONG_COLUMNS,
            };
            return streaming(if m > 1 { 4 } else { 1 }, shape);
        }
        let fills = |tile: Self, side: usize| {
            m.min(n) >= side && batches * tile.grid(m, n).iter().product::<usize>() >= ENOUGH_GROUPS
        };
        // A phone's GPU has too few registers for 64 sums an invocation.
        match traits.is_desktop {
            true if fills(LARGE, 128) => LARGE,
            true if fills(MEDIUM, 64) => MEDIUM,
            _ => SMALL,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_choice_is_in_the_table_and_fits_the_default_limits() {
        for (subgroups, is_desktop, b_along_k) in (0..8).map(|bits| (bits & 1 != 0, bits & 2 != 0, bits & 4 != 0)) {
            let traits = Traits { f16: true, subgroups, exact_widening: true, is_desktop, forced_tile: None };
            for shape in [[1, 64, 9], [1, 65, 9], [16, 999, 999], [17, 999, 999], [800, 9, 800], [4096, 9, 4096]] {
                let tile = Tile::choose(traits, 1, shape, b_along_k);
                assert!(Tile::all().any(|listed| listed == tile) && tile.threads() <= 256, "{tile:?}");
                assert_eq!(matches!(tile, Tile::Streaming { .. }), shape[0] <= MAX_STREAMING_ROWS);
            }
        }
    }
}
