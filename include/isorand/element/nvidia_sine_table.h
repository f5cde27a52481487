/* The coefficients of NVIDIA's sine unit. Each of 65,536 normals that the Torch-DiT project published from a card
 * bounds one result of the unit, about a thousand to a row, and these are the integers that satisfy every bound.
 * docs/seeds.md lists the other cards' output that they reproduce. */
#ifndef ISORAND_ELEMENT_NVIDIA_SINE_TABLE_H
#define ISORAND_ELEMENT_NVIDIA_SINE_TABLE_H

#define ISORAND_SINE_ROWS                                                                                              \
    {                                                                                                                  \
        ISORAND_SINE_ROW(0, 25737, -14), ISORAND_SINE_ROW(1646926, 25730, -48), ISORAND_SINE_ROW(3292872, 25706, -76), \
            ISORAND_SINE_ROW(4936828, 25668, -110), ISORAND_SINE_ROW(6577812, 25613, -137),                            \
            ISORAND_SINE_ROW(8214836, 25544, -171), ISORAND_SINE_ROW(9846906, 25459, -201),                            \
            ISORAND_SINE_ROW(11473052, 25358, -229), ISORAND_SINE_ROW(13092282, 25243, -262),                          \
            ISORAND_SINE_ROW(14703632, 25112, -292), ISORAND_SINE_ROW(16306120, 24966, -322),                          \
            ISORAND_SINE_ROW(17898788, 24805, -352), ISORAND_SINE_ROW(19480670, 24629, -381),                          \
            ISORAND_SINE_ROW(21050826, 24438, -410), ISORAND_SINE_ROW(22608290, 24233, -441),                          \
            ISORAND_SINE_ROW(24152140, 24013, -470), ISORAND_SINE_ROW(25681450, 23778, -497),                          \
            ISORAND_SINE_ROW(27195286, 23529, -525), ISORAND_SINE_ROW(28692734, 23266, -553),                          \
            ISORAND_SINE_ROW(30172904, 22989, -581), ISORAND_SINE_ROW(31634900, 22698, -608),                          \
            ISORAND_SINE_ROW(33077832, 22394, -637), ISORAND_SINE_ROW(34500844, 22076, -664),                          \
            ISORAND_SINE_ROW(35903084, 21744, -688), ISORAND_SINE_ROW(37283680, 21400, -715),                          \
            ISORAND_SINE_ROW(38641832, 21042, -738), ISORAND_SINE_ROW(39976700, 20672, -763),                          \
            ISORAND_SINE_ROW(41287492, 20290, -790), ISORAND_SINE_ROW(42573406, 19895, -812),                          \
            ISORAND_SINE_ROW(43833682, 19489, -839), ISORAND_SINE_ROW(45067552, 19070, -859),                          \
            ISORAND_SINE_ROW(46274276, 18640, -881), ISORAND_SINE_ROW(47453130, 18199, -904),                          \
            ISORAND_SINE_ROW(48603396, 17747, -926), ISORAND_SINE_ROW(49724388, 17284, -946),                          \
            ISORAND_SINE_ROW(50815422, 16811, -967), ISORAND_SINE_ROW(51875848, 16328, -988),                          \
            ISORAND_SINE_ROW(52905036, 15834, -1004), ISORAND_SINE_ROW(53902340, 15332, -1025),                        \
            ISORAND_SINE_ROW(54867186, 14820, -1043), ISORAND_SINE_ROW(55798976, 14299, -1059),                        \
            ISORAND_SINE_ROW(56697166, 13769, -1074), ISORAND_SINE_ROW(57561188, 13232, -1093),                        \
            ISORAND_SINE_ROW(58390546, 12686, -1107), ISORAND_SINE_ROW(59184728, 12133, -1123),                        \
            ISORAND_SINE_ROW(59943264, 11572, -1136), ISORAND_SINE_ROW(60665692, 11004, -1148),                        \
            ISORAND_SINE_ROW(61351576, 10430, -1162), ISORAND_SINE_ROW(62000506, 9849, -1172),                         \
            ISORAND_SINE_ROW(62612084, 9263, -1185), ISORAND_SINE_ROW(63185948, 8671, -1196),                          \
            ISORAND_SINE_ROW(63721758, 8073, -1203), ISORAND_SINE_ROW(64219180, 7471, -1213),                          \
            ISORAND_SINE_ROW(64677922, 6864, -1220), ISORAND_SINE_ROW(65097690, 6254, -1230),                          \
            ISORAND_SINE_ROW(65478264, 5639, -1236), ISORAND_SINE_ROW(65819388, 5021, -1242),                          \
            ISORAND_SINE_ROW(66120864, 4400, -1247), ISORAND_SINE_ROW(66382514, 3776, -1250),                          \
            ISORAND_SINE_ROW(66604174, 3151, -1258), ISORAND_SINE_ROW(66785714, 2523, -1260),                          \
            ISORAND_SINE_ROW(66927034, 1893, -1260), ISORAND_SINE_ROW(67028028, 1263, -1263),                          \
            ISORAND_SINE_ROW(67088652, 632, -1265)                                                                     \
    }

#endif
