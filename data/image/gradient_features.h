// Gradient-direction features of a square grayscale image: deskew it by its second moments, divide
// each Sobel gradient between the nearest two of 8 directions, pool each direction with a Gaussian
// of sigma 2 every 4 pixels, and take square roots.
#pragma once

int gradient_features_get_dimension(int image_size);
void gradient_features_compute(const float *image, int image_size, float *features);
