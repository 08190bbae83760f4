//! Dividing a length into parts.

use std::ops::Range;

/// Cuts a length into `count` parts at multiples of `unit`. The last takes the remainder, so none is below a unit.
#[derive(Clone, Copy)]
pub struct Cut {
    length: usize,
    unit: usize,
    pub count: usize,
}

impl Cut {
    pub fn new(length: usize, unit: usize, count: usize) -> Self {
        Self { length, unit, count: count.min(length / unit).max(1) }
    }

    pub fn longest(self) -> usize {
        (self.length / self.unit).div_ceil(self.count) * self.unit + self.length % self.unit
    }

    #[inline(never)]
    pub fn part(self, index: usize) -> Range<usize> {
        let edge = |index: usize| match index {
            0 => 0,
            _ if index == self.count => self.length,
            _ => ((self.length / self.unit) as u64 * index as u64 / self.count as u64) as usize * self.unit,
        };
        edge(index)..edge(index + 1)
    }
}

/// Splits `total` into the fewest ranges of at most `most`, as even as can be.
pub fn even_parts(total: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    let count = total.div_ceil(most);
    let (least, longer) = (total / count.max(1), total % count.max(1));
    (0..count).map(move |part| {
        let start = part * least + part.min(longer);
        start..start + least + usize::from(part < longer)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_cover(parts: &[Range<usize>], length: usize) {
        let end = parts.iter().fold(0, |end, part| (assert_eq!(part.start, end), part.end).1);
        assert_eq!(end, length);
    }

    #[test]
    fn cuts_cover_their_length_in_whole_units() {
        for (length, unit, count) in
            (1..70).flat_map(|length| (1..10).map(move |count| (length, 1 + count % 2 * 7, count)))
        {
            let cut = Cut::new(length, unit, count);
            let parts: Vec<_> = (0..cut.count).map(|index| cut.part(index)).collect();
            assert_cover(&parts, length);
            assert!(
                parts
                    .iter()
                    .all(|part| part.start % unit == 0 && (unit.min(length)..=cut.longest()).contains(&part.len()))
            );
        }
    }

    #[test]
    fn even_parts_are_few_and_differ_by_at_most_one() {
        for (total, most) in (0..50).flat_map(|total| (1..9).map(move |most| (total, most))) {
            let parts: Vec<_> = even_parts(total, most).collect();
            assert_cover(&parts, total);
            assert_eq!(parts.len(), total.div_ceil(most));
            assert!(parts.iter().all(|part| part.len() <= most && parts[0].len() - part.len() <= 1));
        }
    }
}
