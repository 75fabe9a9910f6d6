//! `join.caHash`, as people paste it.

pub(super) const PREFIX: &str = "sha256:";

/// The digits alone, in lower case.
pub(super) fn digits(written: &str) -> String {
    written.to_lowercase().trim_start_matches(PREFIX).to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_prefix_goes_in_either_case() {
        assert_eq!(["SHA256:AB", "sha256:ab", "Ab"].map(super::digits), ["ab"; 3]);
    }
}
