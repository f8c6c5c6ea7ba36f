//! How loud the published voices are. A voice is known by its values, whatever its file is called.

/// The bits of a voice's first value, and its LUFS, from `npm run levels -- --usual`.
const MEASURED: [(u32, f64); 49] = [
    (0xbe74_5240, -21.2), // af_alloy
    (0xbe6b_4ef1, -17.4), // af_aoede
    (0xbebb_4d48, -21.5), // af_bella
    (0xbe82_325c, -22.2), // af_heart
    (0x3d85_cb2f, -21.0), // af_jessica
    (0xbe05_b792, -18.2), // af_kore
    (0xbdc2_661d, -21.6), // af_nicole
    (0xbe23_3596, -26.3), // af_nova
    (0xbd45_392f, -20.4), // af_river
    (0xbea2_d1c5, -20.1), // af_sarah
    (0xbddc_f109, -23.3), // af_sky
    (0xbdcd_9004, -17.6), // am_adam
    (0xbdb4_4f2f, -21.6), // am_echo
    (0xbe0d_2d47, -20.7), // am_eric
    (0xbdb5_d7a6, -18.4), // am_fenrir
    (0xbdcb_d1b1, -20.9), // am_liam
    (0xbe95_4b16, -23.6), // am_michael
    (0xbe80_9921, -21.8), // am_onyx
    (0xbe4b_ebb6, -17.8), // am_puck
    (0x3e25_f639, -21.8), // am_santa
    (0xbb10_5772, -19.6), // bf_alice
    (0xbe4c_6c93, -19.5), // bf_emma
    (0xbd9d_dee7, -17.1), // bf_isabella
    (0xbe56_6072, -20.6), // bf_lily
    (0x3d9e_c703, -20.8), // bm_daniel
    (0xbe87_193a, -21.7), // bm_fable
    (0xbd9e_85a7, -21.1), // bm_george
    (0xbd94_046c, -22.7), // bm_lewis
    (0xbdc7_20fa, -22.6), // ef_dora
    (0xbdc8_a79f, -22.2), // em_alex
    (0x3877_92b5, -21.9), // em_santa
    (0xbe27_b7ff, -18.7), // ff_siwis
    (0xbd90_3cde, -15.7), // hf_alpha
    (0xbe4e_0e00, -16.8), // hf_beta
    (0xbe4f_e3db, -16.0), // hm_omega
    (0xbd93_10f0, -17.8), // hm_psi
    (0x3c91_a647, -13.6), // if_sara
    (0xbcc0_b942, -18.9), // im_nicola
    (0xbe16_c4da, -22.5), // pf_dora
    (0xbdf6_8ca1, -22.3), // pm_alex
    (0xba45_a24d, -22.1), // pm_santa
    (0xbd60_f422, -19.5), // zf_xiaobei
    (0x3d5c_8c86, -17.6), // zf_xiaoni
    (0x3d15_03fe, -15.8), // zf_xiaoxiao
    (0xbd9d_5130, -18.4), // zf_xiaoyi
    (0xbd2a_1865, -20.3), // zm_yunjian
    (0xbda5_b117, -20.5), // zm_yunxi
    (0x3d6b_476c, -19.4), // zm_yunxia
    (0xbe09_c3da, -22.3), // zm_yunyang
];

/// `None` for a blend, and for any other voice.
pub fn of(styles: &[f32]) -> Option<f64> {
    let first = styles.first()?.to_bits();
    MEASURED.iter().find(|(bits, _)| *bits == first).map(|&(_, loudness)| loudness)
}
