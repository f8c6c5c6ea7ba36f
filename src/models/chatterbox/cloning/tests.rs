//! The voices themselves are compared with the makers' in __test__/chatterbox-voices.test.js.

use std::path::Path;

use breeze_runtime::DType;
use breeze_task::{Control, Phase};
use breeze_weights::{
    formats::{
        gguf::{Gguf, GgufWriter},
        open_tensors,
        tensor_file::TensorFile,
    },
    source::SourceTensor,
};

use super::*;
use crate::{
    Checkpoint,
    chatterbox::source::{Part, Source},
    testing::miniature,
};

fn written(writer: &GgufWriter, path: &Path) -> Gguf {
    writer.write(path, Phase::Convert, &Control::default()).unwrap();
    Gguf::open(path).unwrap()
}

/// A file's tensors that start with `from`, as tts-cpp's converters store them.
fn add_as_tts_cpp(writer: &mut GgufWriter, file: &TensorFile, from: &str, to: &str) {
    let read = |name: String| file.tensor(&name).ok().map(|tensor| tensor.to_vec().unwrap());
    for name in file.names().filter(|name| name.starts_with(from)) {
        let (layer, part) = name.rsplit_once('.').unwrap_or_default();
        let renamed = |name: &str| format!("{to}/{}", name[from.len()..].replace('.', "/"));
        match read(format!("{layer}.running_var")) {
            None => writer.add(renamed(name), file.tensor(name).unwrap(), DType::F32),
            Some(variances) if part == "running_mean" => {
                let or_all = |part, value| read(format!("{layer}.{part}")).unwrap_or(vec![value; variances.len()]);
                let (gains, offsets, means) = (or_all("weight", 1.0), or_all("bias", 0.0), or_all("running_mean", 0.0));
                let scale = |at: usize| gains[at] / (variances[at] + 1e-5).sqrt();
                let shift = |at: usize| offsets[at] - means[at] * scale(at);
                for (letter, value) in [("s", &scale as &dyn Fn(usize) -> f32), ("b", &shift)] {
                    let tensor = SourceTensor::from_vec([means.len()], (0..means.len()).map(value).collect());
                    writer.add(format!("{}/{letter}", renamed(layer)), tensor, DType::F32);
                }
            }
            Some(_) => {}
        }
    }
}

#[test]
fn tts_cpp_files_give_the_same_models_or_none_if_one_is_absent() {
    let (variant, folder) = (Variant::Turbo, miniature(Variant::Turbo.name()));
    let (path, files) = (|name: &str| folder.path().join(name), variant.weight_files());
    let convert = |files: &[&str], source: Option<Source>, output: &str| {
        let checkpoint = Checkpoint { files: files.iter().map(|&name| (name.into(), path(name))).collect() };
        let mut writer = GgufWriter::new();
        convert(&checkpoint, &source.unwrap_or_else(|| Source::open(&checkpoint).unwrap()), &mut writer).unwrap();
        (written(&writer, &path(output)).tensors().len(), std::fs::read(path(output)).unwrap())
    };
    let [_, s3gen_file, voice_encoder_file] = files.map(|name| open_tensors(&path(name)).unwrap());
    let (mut t3, mut s3gen) = (GgufWriter::new(), GgufWriter::new());
    add_as_tts_cpp(&mut t3, &voice_encoder_file, "", "voice_encoder");
    add_as_tts_cpp(&mut s3gen, &s3gen_file, "tokenizer.", "s3tokv2");
    add_as_tts_cpp(&mut s3gen, &s3gen_file, "speaker_encoder.", "campplus");
    let pair = |t3: &GgufWriter| {
        let [t3, s3gen] =
            [(t3, "t3.gguf"), (&s3gen, "s3gen.gguf")].map(|(half, name)| Part::TtsCpp(written(half, &path(name))));
        Some(Source { variant, t3, s3gen })
    };
    let from_makers = convert(&files, None, "makers.gguf");
    assert!(from_makers.0 > 100 && convert(&[], pair(&t3), "pair.gguf") == from_makers);
    assert_eq!(convert(&[], pair(&GgufWriter::new()), "none.gguf").0, 0);
}
