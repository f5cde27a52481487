/* Printed by tools/fit/normal.py. These numbers define the v1 normals and never change.
 * Polynomials start with their highest power. */
#ifndef ISORAND_ELEMENT_NORMAL_COEFFICIENTS_H
#define ISORAND_ELEMENT_NORMAL_COEFFICIENTS_H

#define ISORAND_NORMAL_HIGH_POWERS                                                                                     \
    {                                                                                                                  \
        {-0x1.8a49e4p-10f, 0x1.57ef74p-9f, -0x1.00ffeap-8f, 0x1.e52758p-8f},                                           \
            {-0x1.905dbp-10f, 0x1.5d464ap-9f, -0x1.050944p-8f, 0x1.ecdc4p-8f},                                         \
            {-0x1.96ba8ep-10f, 0x1.62dda4p-9f, -0x1.0943fcp-8f, 0x1.f4f08ep-8f},                                       \
            {-0x1.9d6622p-10f, 0x1.68bac8p-9f, -0x1.0db41cp-8f, 0x1.fd6c14p-8f},                                       \
            {-0x1.a466dcp-10f, 0x1.6ee368p-9f, -0x1.125e2p-8f, 0x1.032bcep-7f},                                        \
            {-0x1.abc43cp-10f, 0x1.755ep-9f, -0x1.174704p-8f, 0x1.07de7cp-7f},                                         \
            {-0x1.b3861ap-10f, 0x1.7c31d6p-9f, -0x1.1c7476p-8f, 0x1.0cd39ep-7f},                                       \
            {-0x1.bbb5bp-10f, 0x1.836714p-9f, -0x1.21ecdp-8f, 0x1.121178p-7f},                                         \
            {-0x1.c45d88p-10f, 0x1.8b0704p-9f, -0x1.27b748p-8f, 0x1.179f22p-7f},                                       \
            {-0x1.cd8904p-10f, 0x1.931c18p-9f, -0x1.2ddc1ap-8f, 0x1.1d84bap-7f},                                       \
            {-0x1.d745a4p-10f, 0x1.9bb25cp-9f, -0x1.3464acp-8f, 0x1.23cb88p-7f},                                       \
            {-0x1.e1a2e4p-10f, 0x1.a4d79ap-9f, -0x1.3b5bc6p-8f, 0x1.2a7e3cp-7f},                                       \
            {-0x1.ecb264p-10f, 0x1.ae9ba8p-9f, -0x1.42cde6p-8f, 0x1.31a93ep-7f},                                       \
            {-0x1.f8883ap-10f, 0x1.b910fep-9f, -0x1.4ac998p-8f, 0x1.395afap-7f},                                       \
            {-0x1.029e58p-9f, 0x1.c44d14p-9f, -0x1.535fccp-8f, 0x1.41a462p-7f},                                        \
            {-0x1.0975bep-9f, 0x1.d06922p-9f, -0x1.5ca488p-8f, 0x1.4a9976p-7f},                                        \
            {-0x1.10dacap-9f, 0x1.dd831cp-9f, -0x1.66af86p-8f, 0x1.5452p-7f},                                          \
            {-0x1.18e12cp-9f, 0x1.ebbe8p-9f, -0x1.719d24p-8f, 0x1.5eea92p-7f},                                         \
            {-0x1.21a04ep-9f, 0x1.fb462ep-9f, -0x1.7d8f9ep-8f, 0x1.6a85b4p-7f},                                        \
            {-0x1.2b34d6p-9f, 0x1.0626fap-8f, -0x1.8ab08ep-8f, 0x1.774da2p-7f},                                        \
            {-0x1.35c15cp-9f, 0x1.0f8ab2p-8f, -0x1.99332ep-8f, 0x1.85767p-7f},                                         \
            {-0x1.4170dap-9f, 0x1.19f57ep-8f, -0x1.a9570cp-8f, 0x1.95411ep-7f},                                        \
            {-0x1.4e78cap-9f, 0x1.259882p-8f, -0x1.bb6bfep-8f, 0x1.a6ffa4p-7f},                                        \
            {-0x1.5d1c88p-9f, 0x1.32b1ccp-8f, -0x1.cfd76cp-8f, 0x1.bb1a96p-7f},                                        \
            {-0x1.6db23p-9f, 0x1.4190c4p-8f, -0x1.e71b8ep-8f, 0x1.d218ccp-7f},                                         \
            {-0x1.80a87p-9f, 0x1.529c08p-8f, -0x1.00f0acp-7f, 0x1.eca9aap-7f},                                         \
            {-0x1.968fa8p-9f, 0x1.66595cp-8f, -0x1.1082a8p-7f, 0x1.05d918p-6f},                                        \
            {-0x1.b02494p-9f, 0x1.7d779cp-8f, -0x1.22d3c2p-7f, 0x1.182d86p-6f},                                        \
            {-0x1.ce5d1p-9f, 0x1.98d9eap-8f, -0x1.389ec8p-7f, 0x1.2e0514p-6f},                                         \
            {-0x1.f27874p-9f, 0x1.b98f0cp-8f, -0x1.530c6ep-7f, 0x1.473fcp-6f},                                         \
            {-0x1.162b7ep-8f, 0x1.cba58cp-8f, -0x1.918ac4p-7f, 0x1.358936p-6f},                                        \
        {                                                                                                              \
            0x0p+0f, 0x0p+0f, 0x0p+0f, 0x0p+0f                                                                         \
        }                                                                                                              \
    }

#define ISORAND_NORMAL_LOW_POWERS                                                                                      \
    {                                                                                                                  \
        {-0x1.edbe5cp-7f, 0x1.18fc6ep-5f, -0x1.afff86p-4f, 0x1.8aa6c8p+2f},                                            \
            {-0x1.f5b48ep-7f, 0x1.1da01cp-5f, -0x1.b78284p-4f, 0x1.8392aap+2f},                                        \
            {-0x1.fe0ed2p-7f, 0x1.228116p-5f, -0x1.bf6bd6p-4f, 0x1.7c5e7cp+2f},                                        \
            {-0x1.036ac4p-6f, 0x1.279f72p-5f, -0x1.c7c4c8p-4f, 0x1.750884p+2f},                                        \
            {-0x1.080904p-6f, 0x1.2d096cp-5f, -0x1.d097ecp-4f, 0x1.6d8ed8p+2f},                                        \
            {-0x1.0ce76ep-6f, 0x1.32bc6cp-5f, -0x1.d9f13cp-4f, 0x1.65ef68p+2f},                                        \
            {-0x1.120bf2p-6f, 0x1.38c41ep-5f, -0x1.e3de68p-4f, 0x1.5e27e8p+2f},                                        \
            {-0x1.177d48p-6f, 0x1.3f2b24p-5f, -0x1.ee6f28p-4f, 0x1.5635dp+2f},                                         \
            {-0x1.1d4318p-6f, 0x1.45f8d2p-5f, -0x1.f9b5a2p-4f, 0x1.4e1654p+2f},                                        \
            {-0x1.236622p-6f, 0x1.4d3344p-5f, -0x1.02e37p-3f, 0x1.45c658p+2f},                                         \
            {-0x1.29f07p-6f, 0x1.54f0c4p-5f, -0x1.095dc4p-3f, 0x1.3d425ap+2f},                                         \
            {-0x1.30edap-6f, 0x1.5d3756p-5f, -0x1.105848p-3f, 0x1.348672p+2f},                                         \
            {-0x1.386b3p-6f, 0x1.661cc8p-5f, -0x1.17e42ep-3f, 0x1.2b8e2ep+2f},                                         \
            {-0x1.4078e4p-6f, 0x1.6fb4d6p-5f, -0x1.201608p-3f, 0x1.225482p+2f},                                        \
            {-0x1.49294cp-6f, 0x1.7a1692p-5f, -0x1.2906b2p-3f, 0x1.18d3a6p+2f},                                        \
            {-0x1.52926cp-6f, 0x1.856086p-5f, -0x1.32d482p-3f, 0x1.0f04ecp+2f},                                        \
            {-0x1.5cce9p-6f, 0x1.91ad94p-5f, -0x1.3da4f2p-3f, 0x1.04e092p+2f},                                         \
            {-0x1.67fd6ap-6f, 0x1.9f31c4p-5f, -0x1.49a6eep-3f, 0x1.f4baep+1f},                                         \
            {-0x1.744588p-6f, 0x1.ae19cep-5f, -0x1.571614p-3f, 0x1.dee15cp+1f},                                        \
            {-0x1.81d642p-6f, 0x1.bea5bap-5f, -0x1.663f72p-3f, 0x1.c81a78p+1f},                                        \
            {-0x1.90ea5ep-6f, 0x1.d12772p-5f, -0x1.7788a6p-3f, 0x1.b0465p+1f},                                         \
            {-0x1.a1cb98p-6f, 0x1.e5ff56p-5f, -0x1.8b7ac6p-3f, 0x1.973d58p+1f},                                        \
            {-0x1.b4d784p-6f, 0x1.fdb0f8p-5f, -0x1.a2d3e8p-3f, 0x1.7ccd7ap+1f},                                        \
            {-0x1.ca862ep-6f, 0x1.0c705p-4f, -0x1.bea45ep-3f, 0x1.60b5d2p+1f},                                         \
            {-0x1.e37316p-6f, 0x1.1c3032p-4f, -0x1.e08244p-3f, 0x1.429fdp+1f},                                         \
            {-0x1.003486p-5f, 0x1.2e9b7p-4f, -0x1.057522p-2f, 0x1.2213b8p+1f},                                         \
            {-0x1.1138e6p-5f, 0x1.44421p-4f, -0x1.21029cp-2f, 0x1.fcc812p+0f},                                         \
            {-0x1.257908p-5f, 0x1.5d6b04p-4f, -0x1.46b4cap-2f, 0x1.ad0a62p+0f},                                        \
            {-0x1.3e1de8p-5f, 0x1.786a4ep-4f, -0x1.7e5f9ep-2f, 0x1.516928p+0f},                                        \
            {-0x1.600f82p-5f, 0x1.87e57ep-4f, -0x1.db8e2ap-2f, 0x1.c6381p-1f},                                         \
            {-0x1.d6c4p-5f, 0x1.1bb14ep-4f, -0x1.518e94p-1f, 0x1.46496p-2f},                                           \
        {                                                                                                              \
            0x0p+0f, 0x0p+0f, 0x0p+0f, 0x0p+0f                                                                         \
        }                                                                                                              \
    }

#define ISORAND_LOG_SERIES                                                                                             \
    {                                                                                                                  \
        -0x1.c68266f1640e1p-6, 0x1.fd2670a76845cp-5, -0x1.13a3b3810fc4ap-4, 0x1.eabdfa6935052p-5,                      \
            -0x1.f0c564685c757p-5, 0x1.0f500c9cf6625p-4, -0x1.25271b8d510bap-4, 0x1.3b44c5daf3238p-4,                  \
            -0x1.554f6f6c9c011p-4, 0x1.745a679b041f3p-4, -0x1.9999b5fc25fbbp-4, 0x1.c71c8635023a8p-4,                  \
            -0x1.ffffffde4c74ap-4, 0x1.249248fc006afp-3, -0x1.555555550a189p-3, 0x1.99999999e1c4bp-3,                  \
            -0x1.0000000000529p-2, 0x1.5555555555429p-2, -0x1.fffffffffffffp-2                                         \
    }

#define ISORAND_SINE_SERIES                                                                                            \
    {                                                                                                                  \
        0x1.e3f3886cb7ed2p-25, -0x1.e3007a0c1d31dp-19, 0x1.50782feee6631p-13, -0x1.32d2cce30b078p-8,                   \
            0x1.466bc67758b91p-4, -0x1.4abbce625be46p-1, 0x1.921fb54442d18p+0                                          \
    }

#define ISORAND_COSINE_SERIES                                                                                          \
    {                                                                                                                  \
        -0x1.b264bd01c20f1p-28, 0x1.f9cc46c78bd6cp-22, -0x1.a6d1ec8a10f99p-16, 0x1.e1f506837cdp-11,                    \
            -0x1.55d3c7e3c939cp-6, 0x1.03c1f081b5aafp-2, -0x1.3bd3cc9be45dep+0, 0x1p+0                                 \
    }

#endif
