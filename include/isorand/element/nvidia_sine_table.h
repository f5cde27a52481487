/* The rows that come nearest to the true sine, from tools/fit/sine_table.py --simulate. They have the form of a
 * card's table but are not its numbers, so the normals that use them are close to a card's and not equal. */
#ifndef ISORAND_ELEMENT_NVIDIA_SINE_TABLE_H
#define ISORAND_ELEMENT_NVIDIA_SINE_TABLE_H

#define ISORAND_SINE_ROWS                                                                                              \
    {                                                                                                                  \
        ISORAND_SINE_ROW(4, 25737, -14), ISORAND_SINE_ROW(1646933, 25730, -48), ISORAND_SINE_ROW(3292880, 25706, -76), \
            ISORAND_SINE_ROW(4936833, 25668, -110), ISORAND_SINE_ROW(6577828, 25613, -138),                            \
            ISORAND_SINE_ROW(8214842, 25544, -171), ISORAND_SINE_ROW(9846917, 25459, -202),                            \
            ISORAND_SINE_ROW(11473067, 25358, -230), ISORAND_SINE_ROW(13092288, 25243, -262),                          \
            ISORAND_SINE_ROW(14703637, 25112, -292), ISORAND_SINE_ROW(16306126, 24966, -322),                          \
            ISORAND_SINE_ROW(17898794, 24805, -352), ISORAND_SINE_ROW(19480676, 24629, -381),                          \
            ISORAND_SINE_ROW(21050832, 24438, -410), ISORAND_SINE_ROW(22608296, 24233, -441),                          \
            ISORAND_SINE_ROW(24152146, 24013, -470), ISORAND_SINE_ROW(25681454, 23778, -497),                          \
            ISORAND_SINE_ROW(27195290, 23529, -525), ISORAND_SINE_ROW(28692740, 23266, -553),                          \
            ISORAND_SINE_ROW(30172909, 22989, -581), ISORAND_SINE_ROW(31634904, 22698, -608),                          \
            ISORAND_SINE_ROW(33077836, 22394, -637), ISORAND_SINE_ROW(34500849, 22076, -664),                          \
            ISORAND_SINE_ROW(35903088, 21744, -688), ISORAND_SINE_ROW(37283684, 21400, -715),                          \
            ISORAND_SINE_ROW(38641830, 21043, -742), ISORAND_SINE_ROW(39976700, 20673, -767),                          \
            ISORAND_SINE_ROW(41287495, 20290, -790), ISORAND_SINE_ROW(42573419, 19895, -813),                          \
            ISORAND_SINE_ROW(43833695, 19488, -835), ISORAND_SINE_ROW(45067555, 19070, -859),                          \
            ISORAND_SINE_ROW(46274288, 18640, -882), ISORAND_SINE_ROW(47453133, 18199, -904),                          \
            ISORAND_SINE_ROW(48603399, 17747, -926), ISORAND_SINE_ROW(49724391, 17284, -946),                          \
            ISORAND_SINE_ROW(50815425, 16811, -967), ISORAND_SINE_ROW(51875850, 16328, -988),                          \
            ISORAND_SINE_ROW(52905039, 15834, -1004), ISORAND_SINE_ROW(53902342, 15332, -1025),                        \
            ISORAND_SINE_ROW(54867187, 14820, -1043), ISORAND_SINE_ROW(55798977, 14299, -1059),                        \
            ISORAND_SINE_ROW(56697166, 13769, -1074), ISORAND_SINE_ROW(57561189, 13232, -1093),                        \
            ISORAND_SINE_ROW(58390547, 12686, -1107), ISORAND_SINE_ROW(59184741, 12132, -1120),                        \
            ISORAND_SINE_ROW(59943266, 11572, -1136), ISORAND_SINE_ROW(60665693, 11004, -1148),                        \
            ISORAND_SINE_ROW(61351576, 10430, -1162), ISORAND_SINE_ROW(62000506, 9849, -1172),                         \
            ISORAND_SINE_ROW(62612083, 9263, -1185), ISORAND_SINE_ROW(63185949, 8671, -1196),                          \
            ISORAND_SINE_ROW(63721758, 8073, -1203), ISORAND_SINE_ROW(64219181, 7471, -1213),                          \
            ISORAND_SINE_ROW(64677922, 6864, -1220), ISORAND_SINE_ROW(65097703, 6253, -1227),                          \
            ISORAND_SINE_ROW(65478263, 5639, -1236), ISORAND_SINE_ROW(65819388, 5021, -1242),                          \
            ISORAND_SINE_ROW(66120863, 4400, -1247), ISORAND_SINE_ROW(66382512, 3776, -1250),                          \
            ISORAND_SINE_ROW(66604179, 3150, -1254), ISORAND_SINE_ROW(66785713, 2523, -1260),                          \
            ISORAND_SINE_ROW(66927033, 1893, -1260), ISORAND_SINE_ROW(67028025, 1263, -1263),                          \
            ISORAND_SINE_ROW(67088657, 631, -1261)                                                                     \
    }

#endif
