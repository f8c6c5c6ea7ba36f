use breeze_error::ErrorCode::InvalidOption;
use breeze_runtime::DType::{F16, F32, Q2K, Q4K, Q6K, Q8_0};
use tempfile::{TempDir, tempdir};

use super::*;
use crate::{random::seeded, testing::assert_refused};

const POLICY: Policy = Policy {
    keep_f32: true,
    untouched: &["codec.*"],
    embeddings: &["*_embd.weight"],
    depth: Some(DepthGroup { tensors: &["dd.*"], warning: "dull" }),
};

/// Name, shape, stored type, and the type that Q4_K with a Q6_K depth group must give.
const TENSORS: [(&str, &[usize], DType, DType); 11] = [
    ("bb.wide", &[16, 512], F16, Q4K),
    ("bb.narrow", &[8, 96], F16, Q8_0),
    ("bb.odd", &[32, 40], F16, F16),
    ("bb.exact", &[2, 256], F32, F32),
    ("bb.vector", &[256], F16, F16),
    ("bb.table.bias", &[2, 256], F16, F16),
    ("bb.q_norm.weight", &[2, 256], F16, F16),
    ("te.token_embd.weight", &[4, 256], F16, Q8_0),
    ("dd.ffn", &[4, 256], F16, Q6K),
    ("dd.head", &[2, 2, 256], F16, F16),
    ("codec.attention", &[4, 256], F16, F16),
];

fn model(folder: &TempDir) -> Gguf {
    let (path, mut writer) = (folder.path().join("input.gguf"), GgufWriter::new());
    writer.metadata_mut().set("general.alignment", 64_u32);
    writer.metadata_mut().set("tokens", vec!["a", "b"]);
    for (name, shape, dtype, _) in TENSORS {
        writer.add(name, seeded(1, name, shape, 0.0, 0.02), dtype);
    }
    writer.write(&path, Phase::Convert, &Control::default()).unwrap();
    Gguf::open(&path).unwrap()
}

fn run(input: &Gguf, policy: &Policy, kind: &str, depth: Option<&str>) -> Result<(Gguf, Vec<String>)> {
    let options = QuantizeOptions { kind: kind.parse()?, depth: depth.map(str::parse).transpose()? };
    let output = input.path().with_file_name(format!("{kind}-{depth:?}-{}.gguf", policy.keep_f32).replace('"', ""));
    let warnings = quantize(input, &output, policy, options, &Control::default())?;
    Ok((Gguf::open(&output)?, warnings))
}

fn dtypes<const COUNT: usize>(gguf: &Gguf, names: [&str; COUNT]) -> [DType; COUNT] {
    names.map(|name| gguf.tensor(name).unwrap().dtype)
}

#[test]
fn each_tensor_gets_the_type_that_the_rules_give_and_the_rest_keep_their_bits() {
    let folder = tempdir().unwrap();
    let input = model(&folder);
    let (output, warnings) = run(&input, &POLICY, "Q4_k", Some("q6_k")).unwrap();
    assert_eq!(warnings, ["dull"]);
    assert_eq!(output.metadata(), input.metadata());
    for (name, _, stored, expected) in TENSORS {
        let (before, after) = (input.tensor(name).unwrap(), output.tensor(name).unwrap());
        assert_eq!((after.dtype, &after.shape), (expected, &before.shape), "{name}");
        assert_eq!(input.bytes(before) == output.bytes(after), stored == expected, "{name}");
    }
}

#[test]
fn each_type_keeps_the_signal_that_its_bits_allow() {
    let folder = tempdir().unwrap();
    let input = model(&folder);
    let values = |gguf: &Gguf| gguf.source(gguf.tensor("bb.wide").unwrap()).unwrap().to_vec().unwrap();
    let exact = values(&input);
    for (kind, bits) in [("q8_0", 8.0), ("q6_k", 6.0), ("q4_k", 4.0), ("q3_k", 3.0), ("q2_k", 2.0)] {
        let decoded = values(&run(&input, &POLICY, kind, None).unwrap().0);
        let noise: f32 = decoded.iter().zip(&exact).map(|(decoded, exact)| (decoded - exact).powi(2)).sum();
        let decibels = 10.0 * (exact.iter().map(|value| value * value).sum::<f32>() / noise).log10();
        // Uniform values gain 6.02 dB with each bit.
        assert!((decibels / 6.02 - bits).abs() < 0.5, "{kind}: {decibels} dB");
    }
}

#[test]
fn the_depth_group_follows_the_main_type_unless_it_has_its_own() {
    let folder = tempdir().unwrap();
    let input = model(&folder);
    for (kind, depth, expected, warnings) in
        [("q2_k", None, [Q2K, Q2K], 1), ("q2_k", Some("q8_0"), [Q2K, Q8_0], 0), ("f16", Some("q4_k"), [F16, Q4K], 1)]
    {
        let (output, given) = run(&input, &POLICY, kind, depth).unwrap();
        assert_eq!((dtypes(&output, ["bb.wide", "dd.ffn"]), given.len()), (expected, warnings));
    }
    assert_refused(run(&input, &Policy { depth: None, ..POLICY }, "q8_0", Some("f16")), InvalidOption, "no depth");
}

#[test]
fn a_policy_may_let_f32_matrices_shrink() {
    let folder = tempdir().unwrap();
    let (input, policy) = (model(&folder), Policy { keep_f32: false, ..POLICY });
    for (kind, expected) in [("f16", [F16, F16]), ("q4_k", [Q4K, Q8_0])] {
        assert_eq!(
            dtypes(&run(&input, &policy, kind, None).unwrap().0, ["bb.exact", "te.token_embd.weight"]),
            expected
        );
    }
}

#[test]
fn an_input_that_cannot_give_what_was_asked_is_reported() {
    let folder = tempdir().unwrap();
    let (input, _) = run(&model(&folder), &POLICY, "q6_k", Some("q8_0")).unwrap();
    let (output, warnings) = run(&input, &POLICY, "q4_k", Some("f16")).unwrap();
    assert_eq!(dtypes(&output, ["bb.wide", "dd.ffn"]), [Q4K, Q8_0]);
    assert!(warnings[0].contains("quantized twice") && warnings[1].contains("fewer bits"), "{warnings:?}");
    assert!(run(&input, &Policy { untouched: &["*"], ..POLICY }, "q2_k", None).unwrap().1[0].contains("a copy"));
    assert_refused(run(&input, &POLICY, "q6_k", Some("q8_0")), InvalidOption, "is the input");
}

#[test]
fn an_unknown_type_lists_the_known_ones() {
    assert_refused("q5".parse::<QuantizationType>(), InvalidOption, "f16, q8_0, q6_k, q4_k, q3_k, q2_k");
}

#[test]
fn a_star_stands_for_any_text() {
    for pattern in ["dd.blk.1.up", "dd.*", "*.up", "*blk*", "dd.*.1.*p", "*"] {
        assert!(matches(pattern, "dd.blk.1.up"), "{pattern}");
    }
    for pattern in ["dd.", "blk*", "*blk", "*1*blk*", "dd.blk.1*1.up"] {
        assert!(!matches(pattern, "dd.blk.1.up"), "{pattern}");
    }
}
