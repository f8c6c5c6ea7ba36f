pub mod phonemes;
