//! Sorted lines of a key, a tab and a value, searched where they lie.

#[derive(Clone, Copy)]
pub struct Table(pub &'static str);

impl Table {
    pub fn get(self, key: &str) -> Option<&'static str> {
        self.starting_with(key).next().filter(|(rest, _)| rest.is_empty()).map(|(_, value)| value)
    }

    /// The entries whose keys start so, each with the rest of its key.
    pub fn starting_with(self, prefix: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
        let bytes = self.0.as_bytes();
        // Both are always at the start of a line.
        let (mut low, mut high) = (0, bytes.len());
        while low < high {
            let middle = low.midpoint(high);
            let start = bytes[..middle].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
            if &bytes[start..] < prefix.as_bytes() {
                low = self.0[start..].find('\n').map_or(high, |end| start + end + 1);
            } else {
                high = start;
            }
        }
        self.0[low..].lines().map_while(move |line| line.strip_prefix(prefix)?.split_once('\t'))
    }
}
