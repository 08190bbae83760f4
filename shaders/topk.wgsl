// One pass of a merge sort that keeps only the best k. Each list ranks `span` elements of a row; an invocation
// takes one entry, counts the better ones in FAN_IN neighbouring lists, and so knows its place in their merger.

struct Parameters {
    call: Call,
    rows: u32,
    width: u32,
    span: u32,
    list_count: u32,
    kept: u32,
    merged: u32,
}

const FAN_IN = 16u;

fn list_length(list: u32) -> u32 { return min(p.kept, p.width - list * p.span); }

fn entry(row: u32, list: u32, place: u32) -> u32 {
    #if has_lists
        return u32(lists_bits((row * p.list_count + list) * p.kept + place));
    #else
        return list;
    #endif
}

fn key_of(start: u32, index: u32) -> i32 { return rank_key(from_bits(I(x_bits(start + index * x_stride())))).x; }

fn run(group: u32, thread: u32) {
    let task = group * THREADS + thread;
    let place = task % p.kept;
    let list = task / p.kept % p.list_count;
    let row = task / p.kept / p.list_count;
    if (row >= p.rows || place >= list_length(list)) {
        return;
    }
    let start = locate(0u, p.call.rank, row).inputs.x;
    let index = entry(row, list, place);
    let key = key_of(start, index);
    let first = list - list % FAN_IN;
    var better = 0u;
    for (var other = first; other < min(first + FAN_IN, p.list_count) && better < p.merged; other++) {
        var low = 0u;
        var high = list_length(other);
        while (low < high) {
            let middle = (low + high) / 2u;
            let rival = entry(row, other, middle);
            let rival_key = key_of(start, rival);
            if (rival_key > key || (rival_key == key && rival < index)) {
                low = middle + 1u;
            } else {
                high = middle;
            }
        }
        better += low;
    }
    if (better < p.merged) {
        // The last pass writes each index with its value.
        let words = select(1u, 2u, p.list_count <= FAN_IN);
        let at = (row * ceil_div(p.list_count, FAN_IN) + list / FAN_IN) * p.merged + better;
        // As bits: an index is a subnormal float, which a GPU may flush.
        write(p.call.out_offset + at * words, 1u, words, U(index, bitcast<u32>(x_bits(start + index * x_stride())), 0u, 0u));
    }
}
